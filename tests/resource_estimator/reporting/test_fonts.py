import matplotlib
import pytest
from matplotlib import font_manager
from matplotlib.figure import Figure

from resource_estimator.reporting.plots import save_figure

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


@pytest.fixture(autouse=True)
def use_bundled_fonts(monkeypatch):
    entries = font_manager.fontManager.ttflist
    bundled = [entry for entry in entries if entry.fname.startswith(matplotlib.get_data_path())]
    monkeypatch.setattr(font_manager.fontManager, "ttflist", bundled)


def save_text(text, path):
    figure = Figure(figsize=(1, 1))
    figure.text(0.1, 0.5, text)
    return save_figure(figure, path)


def test_character_of_another_installed_font_is_drawn(tmp_path):
    text = "\N{MATHEMATICAL SCRIPT CAPITAL A}"  # In STIX, and not in DejaVu Sans.
    assert save_text(text, tmp_path / "plot.svg") == []
    assert "STIX" in (tmp_path / "plot.svg").read_text("utf-8")


def test_missing_characters_give_one_note_or_stay_text(tmp_path):
    assert len(save_text("花瓣长度", tmp_path / "plot.png")) == 1
    assert save_text("花瓣长度", tmp_path / "plot.svg") == []
    assert ">花瓣长度</text>" in (tmp_path / "plot.svg").read_text("utf-8")
