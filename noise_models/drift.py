"""The values of a simulated device that has drifted from its calibration."""

import math
import zlib

import attrs
import cirq
import numpy as np

from noise_models.calibration import Calibration, CouplerCalibration, QubitCalibration


@attrs.frozen(kw_only=True, eq=False)
class _DriftedCalibration(Calibration):
    """Draws each entry on demand, because a default entry can cover a million qubits."""

    _cache: dict = attrs.field(factory=dict, init=False)

    def qubit(self, qubit: cirq.Qid) -> QubitCalibration:
        if qubit not in self._cache:
            old = super().qubit(qubit)
            gate, decay, dephasing, *readout = self._sample_factors(5, qubit)
            decay_rate = 1 / old.t1_ns
            t2_rate = decay * decay_rate / 2 + dephasing * max(0, 1 / old.t2_ns - decay_rate / 2)
            refocusable_rate = dephasing * old.get_refocusable_rate()
            p01, p10 = map(_scale_error, old.readout_error, readout, strict=True)
            self._cache[qubit] = attrs.evolve(
                old,
                gate_error=_scale_error(old.gate_error, gate),
                t1_ns=old.t1_ns / decay,
                t2_ns=1 / t2_rate if t2_rate else math.inf,
                t2_ramsey_ns=1 / (t2_rate + refocusable_rate) if refocusable_rate else None,
                readout_error=(p01, p10),
            )
        return self._cache[qubit]

    def coupler(self, a: cirq.Qid, b: cirq.Qid) -> CouplerCalibration:
        if (a, b) not in self._cache:
            old = super().coupler(a, b)
            error = _scale_error(old.gate_error, *self._sample_factors(1, a, b))
            self._cache[a, b] = attrs.evolve(old, gate_error=error)
        return self._cache[a, b]

    def _sample_factors(self, count: int, *qubits: cirq.Qid) -> list[float]:
        """Log-normal with mean 1. They depend only on the seed and on the names of `qubits`."""
        keys = sorted(zlib.crc32(str(qubit).encode()) for qubit in qubits)
        variance = math.log1p(self.drift**2)
        rng = np.random.default_rng([self.drift_seed, *keys])
        return rng.lognormal(-variance / 2, math.sqrt(variance), count).tolist()


def apply_drift(calibration: Calibration) -> Calibration:
    """Returns a calibration whose `qubit` and `coupler` give the drifted entries."""
    if not calibration.drift or isinstance(calibration, _DriftedCalibration):
        return calibration
    return _DriftedCalibration(**attrs.asdict(calibration, recurse=False))


def _scale_error(error: float, factor: float) -> float:
    return min(error * factor, max(error, 0.5))
