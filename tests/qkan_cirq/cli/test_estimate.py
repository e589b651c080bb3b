import base64
import csv
import io
import json
import re
import shlex
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest

MODEL, DATA = (Path(__file__).parents[3] / "examples" / n for n in ("model.json", "data.csv"))
SMALL = "estimate --shape 2,2,1 --degree 2 --prep mottonen"


@pytest.fixture
def run_command(command):
    def run_line(line, status=0):
        code, out, err = command(*shlex.split(line))
        assert code == status, err
        return err if status else out

    return run_line


def parse_command(text):
    return shlex.split(re.search(r"^qkan-cirq (.+)$", text.replace("\\\n", ""), re.MULTILINE)[1])


@pytest.mark.slow
def test_one_screen_sets_the_advice_beside_the_references(run_command):
    line = f"{SMALL} --device line:12 --error-2q 0.002 --usd-per-shot 0.001 --precision 0.2"
    text, record = run_command(line), json.loads(run_command(f"{line} --format json"))
    lines, advice = text.splitlines(), record["recommendation"]
    assert len(lines) <= 24
    assert max(map(len, lines)) <= 100
    headline = " ".join(text.split("\n\n")[1].split())
    for figure in f"{advice['error']:.3g}", f"{advice['usd']:.2f}", f"{advice['total_shots']:,}":
        assert figure in headline
    (marked,) = [line.split() for line in lines if line.startswith("> ")]
    assert marked[1] == advice["strategy"]
    assert f"{advice['error']:.3g}" in marked
    for row in record["rows"]:
        if row["readout"] == "hadamard" and row["strategy"] in ("merged", "sequential", "rotation"):
            counts = " +".join(str(row[key]) for key in ("qubits", "cnots", "depth", "executions"))
            assert re.search(rf"^. {row['strategy']}†? +{counts} ", text, re.MULTILINE)
    assert "† The rotation strategy is a baseline without entanglement" in text
    assert "random typical weights" in text


def test_details_list_all_schemes_and_each_note_once(run_command):
    line = f"{SMALL} --device line:4 --device line:5"
    text = run_command(f"{line} --details")
    assert max(map(len, text.splitlines())) <= 100
    assert text.count("Times include") == text.count("typical weights") == 1
    assert re.search(r"^  parallel .* does not fit$", text, re.MULTILINE)
    assert "parallel" not in run_command(line)


def test_unmet_goal_comes_first(run_command):
    line = f"{SMALL} --strategy merged --error-2q 0.05 --no-mitigate --precision 0.001"
    advice = json.loads(run_command(f"{line} --format json"))["recommendation"]
    assert not advice["goal_met"]
    assert " ".join(run_command(line).split("\n\n")[1].split()) == advice["shortfall"]


def test_budget_options_reach_the_search(run_command):
    line = f"{SMALL} --strategy merged --usd-per-shot 0.001 --format json"
    assert 40 < json.loads(run_command(f"{line} --max-cost 50"))["recommendation"]["usd"] <= 50
    assert (
        50 < json.loads(run_command(f"{line} --max-time 1min"))["recommendation"]["seconds"] <= 60
    )


def test_study_has_the_rows_of_each_estimate(run_command, tmp_path):
    options = "--strategy merged --readout hadamard --prep mottonen --format csv"
    plot = tmp_path / "scaling.svg"
    text = run_command(
        f"estimate --shape 2,1 --shape 3,1 --degree 1 --degree 2 {options} --plot {plot}"
    )
    rows = list(csv.DictReader(io.StringIO(text)))
    assert [(row["shape"], row["degree"]) for row in rows] == [
        (shape, degree) for shape in ("2,1", "3,1") for degree in "12"
    ]
    single = run_command(f"estimate --shape 3,1 --degree 2 {options}")
    assert rows[-1:] == list(csv.DictReader(io.StringIO(single)))
    assert ElementTree.parse(plot).getroot().tag.endswith("svg")


@pytest.mark.slow
def test_fault_tolerant_figures_are_for_the_advised_shots(run_command):
    line = "estimate --shape 2,1 --degree 1 --strategy merged --readout hadamard --prep mottonen"
    line += " --precision 0.2 --fault-tolerant"
    record = json.loads(run_command(f"{line} --format json"))
    resources = record["fault_tolerant"]
    assert resources["shots"] * record["data_rows"] == record["recommendation"]["total_shots"]
    assert resources["logical_qubits"] == record["recommendation"]["qubits"]
    (row,) = csv.DictReader(io.StringIO(run_command(f"{line} --format csv")))
    assert int(row["ft_t_count"]) == record["rows"][0]["fault_tolerant"]["t_count"] > 0
    for format in "table", "latex":
        text = run_command(f"{line} --format {format}")
        assert f"{resources['physical_qubits']:,}" in text
        assert "qdk" in text


def test_large_network_fits_terminal_width(run_command):
    text = run_command(
        "estimate --shape 500,100,2 --degree 1 --strategy parallel --prep mottonen --details"
    )
    assert max(map(len, text.splitlines())) <= 100
    assert "100,000 (50,200)" in text


@pytest.mark.parametrize("format", ["table", "md", "html", "latex"])
def test_classical_signs_are_labeled(run_command, format):
    text = run_command(f"{SMALL} --readout swap --format {format}")
    assert re.search(r"merged[\\{]?\*", text)
    assert "sign is classical" in " ".join(text.split())
    assert "Recommended" not in text


def test_csv_and_json_have_equal_records(run_command):
    records = json.loads(run_command(f"{SMALL} --device line:6 --format json"))["rows"]
    lines = list(csv.DictReader(io.StringIO(run_command(f"{SMALL} --device line:6 --format csv"))))
    for record, line in zip(records, lines, strict=True):
        shots = record["advised_shots"]
        record["advised_shots"] = shots and ":".join(map(str, shots))
        assert line == {key: "" if record[key] is None else str(record[key]) for key in line}
        assert (line["sign"] == "classical") == (line["readout"] in ("overlap", "swap"))
    assert [record["recommended"] for record in records].count(True) == 1


@pytest.mark.slow
def test_html_embeds_five_plots_and_no_external_resource(run_command):
    page = run_command(f"{SMALL} --device willow --readout hadamard --format html")
    sources = re.findall(r'(?:src|href)="([^"]*)"', page)
    assert len(sources) == 5
    assert "Each cause is simulated alone" in page
    landmarks = (
        "Recommended on",
        "<pre>",
        "Error against cost",
        "The placement of",
        '<tr class="marked"',
    )
    assert sorted(landmarks, key=page.index) == list(landmarks)
    for source in sources:
        svg = base64.b64decode(source.removeprefix("data:image/svg+xml;base64,"), validate=True)
        assert ElementTree.fromstring(svg).tag.endswith("svg")


def test_printed_command_carries_out_the_advice(run_command, tmp_path):
    model = shutil.copy(MODEL, tmp_path / "my model's.json")
    files, noise = [str(model), str(DATA)], ["--device", "line:8", "--readout-error", "0.001,0.002"]
    line = shlex.join(
        ["estimate", *files, *noise, "--strategy", "sequential", "--prep", "mottonen"]
    )
    line += " --device line:2 --precision 0.5"
    arguments = parse_command(run_command(line))
    assert arguments[:7] == ["simulate", *files, *noise]
    run = json.loads(run_command(f"{shlex.join(arguments)} --seed 0 --format json"))
    advice = json.loads(run_command(f"{line} --format json"))["recommendation"]
    assert run["total_shots"] == advice["total_shots"]
    assert run["rms_error"] < 0.8


def test_plot_replaces_a_file_only_with_overwrite(run_command, tmp_path):
    plot = tmp_path / "curve.svg"
    plot.write_text("earlier")
    line = f"{SMALL} --strategy merged --readout hadamard --plot {plot}"
    assert "--overwrite" in run_command(line, status=2)
    assert plot.read_text() == "earlier"
    run_command(f"{line} --overwrite")
    assert ElementTree.parse(plot).getroot().tag.endswith("svg")


def test_time_includes_latency_and_repetition_delay(run_command):
    options = "--latency 2s --repetition-delay 1ms --shots 100 --rows 50 --batch 8 --format json"
    record = json.loads(run_command(f"{SMALL} {options}"))["rows"][0]
    seconds = 3 * (2 + 100 * (1e-3 + record["duration_ns"] / 1e9))
    costs = [
        record["at_shots"][job]["seconds"] for job in ("forward_pass", "training_step", "data_set")
    ]
    assert costs == pytest.approx([seconds, 8 * seconds, 50 * seconds])


def test_rate_options_set_the_time_and_price(run_command):
    options = (
        "--job-overhead 3s --latency 0s --usd-per-job 2 --usd-per-shot 0.01 --usd-per-second 5"
    )
    record = json.loads(run_command(f"{SMALL} {options} --shots 100 --format json"))["rows"][0]
    seconds = 2 * 3 + 9000 * (250e-6 + record["duration_ns"] / 1e9)
    cost = record["at_shots"]["data_set"]
    assert (cost["jobs"], cost["seconds"]) == (2, pytest.approx(seconds))
    assert cost["usd"] == pytest.approx(2 * 2 + 90 + 5 * seconds)
    assert "--usd-per-job" in run_command(f"{SMALL} --usd-per-job -1", status=2)


def test_report_is_deterministic_for_a_seed(run_command):
    assert (
        run_command(f"{SMALL} --seed 3") == run_command(f"{SMALL} --seed 3") != run_command(SMALL)
    )


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("estimate", "either a model"),
        ("estimate --shape 4,4,1", "--degree"),
        (f"estimate {shlex.quote(str(MODEL))} --degree 3", "either a model"),
        ("estimate --shape 4 --degree 3", "two or more widths"),
        ("estimate --shape 100000,100000 --degree 3", "the limit is"),
        (f"{SMALL} --strategy sequential --readout offset", "requires --strategy merged"),
        (f"{SMALL} --strategy parallel --pack 2", "already packs"),
        (f"{SMALL} --shape 3", "two or more widths"),
        (f"{SMALL} --plot curve.txt", "--plot must end in"),
        (f"{SMALL} --plot missing/curve.pdf", "existing directory"),
        (f"{SMALL} --max-time 5", "with a unit"),
        (f"{SMALL} --max-cost 5", "--max-cost"),
        (f"{SMALL} --agreement 0.9", "--agreement"),
        (f"{SMALL} --shots 10 --shots-per-row 10", "--shots and --shots-per-row"),
        (f"{SMALL} --shots-per-row 0", "--shots-per-row must be"),
        (f"{SMALL} --precision 0", "--precision"),
        (f"{SMALL} --precision nan", "--precision"),
        (f"{SMALL} --batch 0", "--batch"),
        (f"{SMALL} --latency 5", "with a unit"),
        (f"{SMALL} --shots 2,500", "no commas"),
        (f"{SMALL} --shots 1:2:3:4", "--shots has 4 entries"),
        (f"{SMALL} --device wilow", "Did you mean willow"),
    ],
)
def test_invalid_input_prints_one_error_line(run_command, line, message):
    error = run_command(line, status=2)
    assert message in error
    assert error.count("\n") == 1


def test_insufficient_shots_per_row_names_the_flag(run_command):
    text = " ".join(run_command(f"{SMALL} --shots-per-row 1").split())
    assert "No recommendation. --shots-per-row must be at least 2," in text


@pytest.mark.slow
def test_devices_are_listed_with_their_medians(run_command):
    listed = {
        each["name"]: each for each in json.loads(run_command("devices --format json"))["devices"]
    }
    assert (listed["willow"]["qubits"], listed["ibm_torino"]["two_qubit_gate"]) == (105, "cz")
    assert 1e-3 < listed["willow"]["error_2q"] < 5e-3
    assert "no working coupler" in listed["ibm_kyoto"]["refusal"]
