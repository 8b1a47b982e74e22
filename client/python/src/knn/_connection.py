"""Where the server is and how to be let in. What is not given comes from the variables that the command line reads."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

import grpc

PathLike = str | os.PathLike[str]

_CHANNEL_OPTIONS = [
    ("grpc.enable_http_proxy", 0),
    ("grpc.enable_retries", 0),
    # A new client must not inherit the back-off of an older one.
    ("grpc.use_local_subchannel_pool", 1),
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 250),
    # The size of a reply depends on ids and labels that the client has not seen yet.
    ("grpc.max_receive_message_length", -1),
]
_BOOLEANS = dict.fromkeys(["true", "t", "yes", "y", "1"], True) | dict.fromkeys(["false", "f", "no", "n", "0"], False)


@dataclass(frozen=True)
class Tls:
    """The paths of PEM files: the authorities to trust (by default gRPC's), and the client's certificate and key."""

    ca: PathLike | None = None
    certificate: PathLike | None = None
    key: PathLike | None = None


def _variable(name: str) -> str | None:
    value = os.environ.get(name)
    if value == "":  # A template whose value went missing must not switch TLS off.
        raise ValueError(f"{name} is empty; give it a value, or unset it")
    return value


def _read(setting: str, path: PathLike) -> bytes:
    try:
        return Path(path).read_bytes()
    except OSError as error:  # What is not a path may be the secret itself, so it is not shown.
        message = f"{setting} takes the path of a file, and cannot read the one given: {error.strerror}"
        raise OSError(error.errno, message) from None


def _tls_from_environment() -> Tls | bool:
    tls = Tls(_variable("KNN_TLS_CA"), _variable("KNN_TLS_CERT"), _variable("KNN_TLS_KEY"))
    asked = _variable("KNN_TLS") or "false"
    if asked.lower() not in _BOOLEANS:
        raise ValueError(f"KNN_TLS is {asked!r}; expected true or false")
    return tls if tls != Tls() else _BOOLEANS[asked.lower()]


def _pem(field: str, path: PathLike | None) -> bytes | None:
    if path is None:
        return None
    if "-----BEGIN " in str(path):
        raise ValueError("Tls takes the paths of PEM files, not their text")
    content = _read(f"Tls.{field}", path)
    if b"-----BEGIN " not in content:
        raise ValueError(f"{path} is not a PEM file")
    return content


def _key_from_environment() -> str | None:
    if key := _variable("KNN_API_KEY"):
        return key
    path = _variable("KNN_API_KEY_FILE")
    return _read("KNN_API_KEY_FILE", path).decode("utf-8-sig").strip() if path else None


class Connection:
    """A channel, which connects when it is first used, and the headers of every call on it."""

    def __init__(self, address: str | None, api_key: str | None, tls: Tls | bool | None) -> None:
        self.address = address or _variable("KNN_SERVER") or "127.0.0.1:7560"
        if self.address.startswith(("http://", "https://")):
            raise ValueError(f"the address is {self.address!r}; expected HOST:PORT, with tls=True for TLS")
        key = _key_from_environment() if api_key is None else api_key
        if key is not None and not re.fullmatch("[!-~]+", key):
            raise ValueError("the API key must be visible ASCII characters, with no space or line break")
        self.headers = (("authorization", f"Bearer {key}"),) if key else ()
        tls = _tls_from_environment() if tls is None else tls
        self._is_secure = bool(tls)
        if not tls:
            self.channel = grpc.insecure_channel(self.address, _CHANNEL_OPTIONS)
            return
        files = Tls() if tls is True else tls
        if (files.certificate is None) != (files.key is None):
            raise ValueError("give both a TLS certificate and its key, or neither")
        credentials = grpc.ssl_channel_credentials(
            _pem("ca", files.ca), _pem("key", files.key), _pem("certificate", files.certificate)
        )
        self.channel = grpc.secure_channel(self.address, credentials, _CHANNEL_OPTIONS)

    def explain_unavailable(self, message: str) -> str:
        """Names the server in gRPC's account of a failed connection, and leaves the server's own messages alone."""
        if "failed to connect" not in message:
            return message
        hint = "check that it serves TLS, and the certificates" if self._is_secure else "check whether it needs TLS"
        cause = message.rpartition("last error: ")[2]
        return f"cannot reach knnd at {self.address}: {cause}" + ("" if "refused" in cause else f"; {hint}")
