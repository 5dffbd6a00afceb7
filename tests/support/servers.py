"""Real databases for the tests: PostgreSQL and MariaDB on a socket in a folder of their own, and Spark.

Each yields a function from SQL to rows of text.
"""

import os
import shutil
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import pytest


def program(name, package):
    folders = [os.environ["PATH"], "/usr/sbin", *map(str, Path("/usr/lib/postgresql").glob("*/bin"))]
    return shutil.which(name, path=os.pathsep.join(folders)) or pytest.skip(f"no {name}: install {package}")


@contextmanager
def _serving(commands):
    """`commands(folder)` gives those that prepare the folder, serve from it and query the server."""
    if os.name != "posix":
        pytest.skip("the servers are reached through a Unix socket")
    # Not pytest's folder: a socket's path must be short, and the server will not run as root.
    with tempfile.TemporaryDirectory(prefix="opus") as folder:
        prepare, serve, client = commands(folder)
        owner = {"cwd": folder}
        if os.geteuid() == 0:
            shutil.chown(folder, "nobody")
            owner["user"] = "nobody"

        def run(command, text=None, **options):
            return subprocess.run(command, input=text, capture_output=True, timeout=120, **options)

        def query(sql):
            done = run(client, sql.encode())
            assert done.returncode == 0, done.stderr.decode()
            return [line.split("\t") for line in done.stdout.decode().splitlines()]

        prepared = run(prepare, **owner)
        assert prepared.returncode == 0, prepared.stderr.decode()
        log = Path(folder, "log")
        with log.open("w") as out, subprocess.Popen(serve, stdout=out, stderr=out, **owner) as server:
            try:
                deadline = time.monotonic() + 60
                while run(client, b"SELECT 1").returncode:
                    assert server.poll() is None and time.monotonic() < deadline, log.read_text()
                    time.sleep(0.1)
                yield query
            finally:
                server.terminate()


def postgres():
    initdb, server, psql = (program(name, "postgresql") for name in ("initdb", "postgres", "psql"))

    def commands(folder):
        data = ["-D", f"{folder}/data"]
        return (
            [initdb, *data, "-U", "test", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync"],
            # A zone other than UTC shows a timestamp that has lost its own.
            [server, *data, "-k", folder, "-p", "5432", "-h", "", "-F", "-c", "timezone=Asia/Tokyo"],
            [psql, "-XqAt", "-F", "\t", "-v", "ON_ERROR_STOP=1",
             f"host={folder} port=5432 user=test dbname=postgres client_encoding=UTF8"],
        )  # fmt: skip

    return _serving(commands)


@contextmanager
def mariadb():
    names = ("mariadb-install-db", "mariadbd", "mariadb")
    install, server, client = (program(name, "mariadb-server-core and mariadb-client-core") for name in names)

    def commands(folder):
        data = ["--no-defaults", f"--datadir={folder}/data", "--innodb-log-file-size=4M"]
        socket = f"--socket={folder}/socket"
        return (
            [install, *data, "--auth-root-authentication-method=normal", "--skip-name-resolve"],
            [server, *data, socket, "--skip-networking", f"--pid-file={folder}/pid"],
            [client, "--no-defaults", socket, "-uroot", "-BN", "--default-character-set=utf8mb4", "test"],
        )

    with _serving(commands) as query:
        yield query


@contextmanager
def spark():
    builder = pytest.importorskip("pyspark.sql").SparkSession.builder.master("local[1]")
    with tempfile.TemporaryDirectory() as folder:
        settings = {
            "spark.driver.bindAddress": "127.0.0.1",
            "spark.driver.host": "127.0.0.1",
            "spark.ui.enabled": "false",
            "spark.sql.session.timeZone": "Asia/Tokyo",
            "spark.sql.shuffle.partitions": "1",
            "spark.sql.warehouse.dir": folder,
        }
        with builder.config(map=settings).getOrCreate() as session:
            yield lambda sql: [list(map(str, row)) for row in session.sql(sql).collect()]
