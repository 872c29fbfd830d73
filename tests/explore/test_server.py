import json
import socket
import urllib.error
import urllib.request
from urllib.parse import urlsplit

import psutil
import pytest

from covary.cli import main


def send(address, path, body=None, **headers):
    """The status, and the body."""
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with direct.open(urllib.request.Request(address + path, body, headers)) as response:
            return response.status, response.read()
    except urllib.error.HTTPError as error:
        with error:
            return error.code, error.read()


def test_it_listens_on_loopback_only(address):
    port = urlsplit(address).port
    connections = [c for child in psutil.Process().children() for c in child.net_connections()]
    assert {c.laddr.ip for c in connections if c.laddr.port == port} == {"127.0.0.1"}


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "example.test"},
        {"Host": "localhost.example.test"},
        {"Origin": "http://example.test"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec_Fetch_Site": "cross-site"},
    ],
)
def test_other_origins_and_host_names_are_refused(address, headers):
    assert send(address, "api/file", **headers)[0] == 403
    assert send(address, "api/file?name=x", b"a,b\n1,2\n", **headers)[0] == 403


def test_its_own_page_is_served(address):
    assert send(address, "api/views", Origin=address.rstrip("/"))[0] == 200
    assert send(address, "", Host="localhost:9000", Sec_Fetch_Site="cross-site")[0] == 200
    assert json.loads(send(address, "api/file")[1])["table"]["rows"] > 1


@pytest.mark.parametrize(
    ("path", "body", "status", "complaint"),
    [
        ("views/regression", b"{", 400, "JSON"),
        ("views/regression", b'{"points": [[1, 2]]}', 400, "three numbers"),
        ("views/regression", b'{"points": [[NaN, 2, 0]]}', 400, "inside its axes"),
        ("views/regression", b'{"values": {"noise": -1}}', 400, "Noise must be"),
        ("views/regression", b'{"values": {"kernel": "RFB"}}', 400, "Kernel cannot be"),
        ("views/regression", b'{"action": "Jump"}', 400, "action cannot be"),
        ("views/nothing", b"{}", 404, "no view"),
        ("fit", b"{}", 400, "Name the target"),
        ("fit", b'{"target": "b", "inputs": ["b"]}', 400, "at least one input"),
        ("reread?header=-1", b"{}", 400, "line number"),
        ("file?header=top", b"a\n1\n", 400, "line number"),
    ],
)
def test_a_bad_request_gets_a_reason(address, path, body, status, complaint):
    answer = send(address, f"api/{path}", body)
    assert answer[0] == status and complaint in json.loads(answer[1])["error"]


def test_a_taken_port_and_a_missing_file_are_one_message(capsys):
    pytest.importorskip("uvicorn")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        for arguments, complaint in [([port], "Give another"), (["0", "absent.csv"], "absent.csv")]:
            with pytest.raises(SystemExit, match="1"):
                main(["explore", "--no-browser", "--port", *arguments])
            assert complaint in capsys.readouterr().err
