from .calibration import Calibration as Calibration
from .calibration import CouplerCalibration as CouplerCalibration
from .calibration import QubitCalibration as QubitCalibration
from .device_noise import DeviceNoiseModel as DeviceNoiseModel
from .device_noise import NoiseSource as NoiseSource
from .readout import correct_readout as correct_readout
from .qsim_engine import QsimEngine as QsimEngine
from .whole_register import WholeRegisterDepolarizing as WholeRegisterDepolarizing
