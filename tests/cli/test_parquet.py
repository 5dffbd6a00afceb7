"""A Parquet folder stays on disk, and gives what the same rows give as CSV."""

from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def parts(people, tmp_path):
    table = people.assign(buys=people["buys"].mask(people.index == 3))
    table.to_csv(tmp_path / "people.csv", index=False)
    (tmp_path / "parts").mkdir()
    for number in range(2):
        table[100 * number : 100 * (number + 1)].to_parquet(tmp_path / "parts" / f"{number}.parquet")


@pytest.mark.parametrize(
    "line",
    [
        "search {} --target yes --top-k 3 --categorical visits --format csv",
        "search {} --label spend --weights visits --missing 20 --exclude buys --format csv",
        "fit {} --learner multitree -o m.json",
        "evaluate {} --folds 2",
    ],
)
def test_a_folder_gives_what_a_file_gives(opus, line, monkeypatch):
    expected = opus(f"{line.format('people.csv')} --drop-unlabelled")
    monkeypatch.delattr("opus.cli.dataset.read_whole")
    found = opus(f"{line.format('parts')} --drop-unlabelled")
    assert (found.status, found.out) == (0, expected.out), found.err


def test_a_table_past_the_limit_is_refused_with_its_size(refusal):
    assert "200 rows of 4 columns need" in refusal("search parts --memory-limit 1K")


@pytest.mark.parametrize("command", ["search", "fit -o m.json"])
def test_a_damaged_part_is_named(refusal, command):
    Path("parts/1.parquet").write_text("lost")
    assert "parts: part 1.parquet is not a Parquet file" in refusal(f"{command} parts")


@pytest.mark.parametrize("command", ["search", "fit -o m.json"])
def test_a_delta_table_is_refused(refusal, command):
    Path("parts/_delta_log").mkdir()
    assert "is a Delta Lake table" in refusal(f"{command} parts")
