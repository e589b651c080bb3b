"""Error against device time for each encoding and for Qiskit with qclib, at equal total shots.

A run overwrites the plot in docs/benchmarks.md.
"""

from pathlib import Path

from benchmarks.harness import print_table
from benchmarks.qclib_peer import QclibPeer
from benchmarks.trained_models import format_network, train_model
from qkan_cirq.experiments.paper import encodings
from qkan_cirq.experiments.paper.encodings import SHOT_BUDGETS, VARIANTS, measure_at_budget
from resource_estimator import Device, load_device
from resource_estimator.reporting.plots import ORANGE, create_axes, render_svg

DEVICE, MODEL = "ibm_boston", "synthetic"
PEER_DATA_WIDTHS = (2, 3)
SEARCH_ROW_COUNT, SEARCH_SHOT_BUDGET = 40, 1000
PEER_VARIANTS = {
    "Qiskit and qclib, packed, readout mitigation": False,
    "Qiskit and qclib, with our calibration too": True,
}
LINE_STYLES = encodings.LINE_STYLES | {
    label: {"color": ORANGE, "linestyle": ":" if calibrate else "-"}
    for label, calibrate in PEER_VARIANTS.items()
}
PLOT_PATH = Path(__file__).parents[1] / "docs/error-against-time.svg"


def select_peer(device: Device) -> QclibPeer:
    network, data = train_model(MODEL)
    peers = [QclibPeer(device, width) for width in PEER_DATA_WIDTHS]
    errors = {
        peer: peer.measure_at_budget(
            network, data[:SEARCH_ROW_COUNT], SEARCH_SHOT_BUDGET, calibrate=True
        ).error
        for peer in peers
    }
    print_table(
        "The peer's register size",
        [
            {"Qubits": peer.width, "Registers": peer.register_count, "Relative error": error}
            for peer, error in errors.items()
        ],
    )
    return min(errors, key=errors.get)


def main() -> None:
    device, (network, data) = load_device(DEVICE), train_model(MODEL)
    peer = select_peer(device)
    curves = {
        label: [
            measure_at_budget(network, data, budget, 0, device=device, **options)
            for budget in SHOT_BUDGETS
        ]
        for label, options in VARIANTS.items()
    } | {
        label: [peer.measure_at_budget(network, data, budget, calibrate) for budget in SHOT_BUDGETS]
        for label, calibrate in PEER_VARIANTS.items()
    }
    print_table(
        f"Relative error of {format_network(network)} on {DEVICE}, by total shots per row",
        [
            {"Circuits": label}
            | {
                f"{budget:,}": point.error
                for budget, point in zip(SHOT_BUDGETS, curve, strict=True)
            }
            | {"Seconds per row at 1,000": curve[1].seconds}
            for label, curve in curves.items()
        ],
    )
    axes = create_axes(8.5, 4.0)
    encodings.plot_error_curves(axes, curves, LINE_STYLES)
    axes.legend(frameon=False, fontsize=8, loc="upper left", bbox_to_anchor=(1, 1))
    PLOT_PATH.write_text(render_svg(axes), encoding="utf-8")


if __name__ == "__main__":
    main()
