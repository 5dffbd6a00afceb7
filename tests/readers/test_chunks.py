import io
import tracemalloc

import pandas as pd
import pytest

from opus.readers import read_chunks, source
from opus.readers.options import ReadOptions
from opus.readers.values import assemble


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(source, "BLOCK_BYTES", 4096)
    monkeypatch.setattr(assemble, "CHUNK_SIZE", 4096)


def read_all(text, **kinds):
    return pd.concat(read_chunks(io.StringIO(text), kinds, ReadOptions(), []), ignore_index=True)


def test_columns_are_found_by_name_and_read_as_told():
    frame = read_all("extra,Size,code\nx,NA,12\ny,2,NA\n", code="text", size="number")
    assert frame.columns.tolist() == ["code", "size"]
    assert frame["code"].tolist() == ["12", "NA"]
    assert frame["size"].isna().tolist() == [True, False]


def test_absent_columns_and_misfits_are_named():
    with pytest.raises(ValueError, match="no columns 'b', 'c'; the columns are 'a', 'z'"):
        read_all("a,z\n1,2\n", a="number", b="text", c="text")
    with pytest.raises(ValueError, match="line 3, column 'a': 'big' is not a number"):
        read_all("a,z\n1,2\nbig,3\n", a="number")


def test_a_case_with_every_value_missing_keeps_its_place():
    assert len(read_all("a,b\n1,2\n,\n3,4\n", a="number", b="number")) == 3


def test_a_convention_holds_from_chunk_to_chunk():
    text = "day,n\n31/01/2024,1\n" + "01/02/2024,1\n" * 2000
    assert read_all(text, day="date")["day"].iloc[-1] == pd.Timestamp("2024-02-01")
    with pytest.raises(ValueError, match="begins with the day first"):
        read_all(text + "01/31/2024,1\n", day="date")


def test_memory_does_not_grow_with_the_file(tmp_path):
    def peak(n_rows):
        path = tmp_path / "table.csv"
        path.write_text("a,b\n" + "".join(f"{i},{'x' * 60}\n" for i in range(n_rows)))
        tracemalloc.start()
        count = sum(map(len, read_chunks(path, {"a": "number"}, ReadOptions(), [])))
        highest = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert count == n_rows
        return highest

    assert peak(10_000) < 2 * peak(1_000)
