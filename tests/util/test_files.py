import os
import stat
import sys
import threading

import pytest

from opus._util.files import atomic_write

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX permissions, links and pipes")


def test_text_is_utf8_with_line_ends_as_written(tmp_path):
    with atomic_write(tmp_path / "out") as stream:
        stream.write("größe\r\n\n")
        assert not (tmp_path / "out").exists()
    assert (tmp_path / "out").read_bytes() == "größe\r\n\n".encode()
    assert os.listdir(tmp_path) == ["out"]


@pytest.mark.parametrize("error", [RuntimeError, KeyboardInterrupt])
def test_a_failure_leaves_the_old_file_and_no_draft(tmp_path, error):
    path = tmp_path / "out"
    path.write_bytes(b"old")
    with pytest.raises(error), atomic_write(path, "wb") as stream:
        stream.write(b"new")
        raise error
    assert path.read_bytes() == b"old"
    assert os.listdir(tmp_path) == ["out"]


def test_an_error_names_the_users_path_not_the_draft(tmp_path):
    path = tmp_path / "absent" / "out"
    with pytest.raises(FileNotFoundError) as caught, atomic_write(path):
        pass
    assert caught.value.filename == str(path)


@posix
def test_a_link_and_its_files_permissions_survive(tmp_path):
    real, link = tmp_path / "real", tmp_path / "link"
    real.write_text("old")
    real.chmod(0o600)
    link.symlink_to(real)
    with atomic_write(link) as stream:
        stream.write("new")
    assert link.is_symlink()
    assert real.read_text() == "new"
    assert stat.S_IMODE(real.stat().st_mode) == 0o600


@posix
def test_a_pipe_is_written_to_not_replaced(tmp_path):
    pipe, received = tmp_path / "pipe", []
    os.mkfifo(pipe)
    reader = threading.Thread(target=lambda: received.append(pipe.read_text()), daemon=True)
    reader.start()
    with atomic_write(pipe) as stream:
        stream.write("through")
    reader.join(10)
    assert received == ["through"]
    assert pipe.is_fifo()
