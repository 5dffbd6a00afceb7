import os
import stat
import sys
import threading

import pytest

from opus._util.files import atomic_write

is_root = hasattr(os, "geteuid") and os.geteuid() == 0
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


@posix
@pytest.mark.parametrize("through_link", [False, True])
def test_an_open_descriptor_is_appended_to(tmp_path, through_link):
    log = tmp_path / "all.csv"
    log.write_text("earlier\n")
    with log.open("a") as redirected:
        path = f"/dev/fd/{redirected.fileno()}"
        if through_link:  # as /dev/stdout is
            os.symlink(path, path := tmp_path / "stdout")
        with atomic_write(path) as stream:
            stream.write("ours\n")
        redirected.write("later\n")
    assert log.read_text() == "earlier\nours\nlater\n"


@posix
def test_a_hard_link_sees_the_new_content(tmp_path):
    (tmp_path / "one").write_text("old")
    os.link(tmp_path / "one", tmp_path / "other")
    with atomic_write(tmp_path / "one") as stream:
        stream.write("new")
    assert (tmp_path / "other").read_text() == "new"


@posix
@pytest.mark.skipif(not is_root, reason="only root can give a file away")
def test_the_owner_is_kept(tmp_path):
    (path := tmp_path / "out").write_text("old")
    os.chown(path, 1234, 1234)
    with atomic_write(path) as stream:
        stream.write("new")
    assert (path.stat().st_uid, path.stat().st_gid, path.read_text()) == (1234, 1234, "new")


@posix
@pytest.mark.skipif(is_root, reason="root may write anything")
def test_permissions_count_as_they_do_for_open(tmp_path):
    (path := tmp_path / "out").write_text("old")
    tmp_path.chmod(0o555)
    with atomic_write(path) as stream:
        stream.write("new")
    tmp_path.chmod(0o755)
    path.chmod(0o444)
    with pytest.raises(PermissionError), atomic_write(path):
        pass
    assert path.read_text() == "new"
