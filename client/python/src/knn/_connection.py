"""Where the server is and how to be let in. What is not given comes from the variables that the command line reads."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

import grpc

from knn._token import HEADER, Token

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
    # Room for the token of a write to every shard.
    ("grpc.max_metadata_size", 65_536),
]
# With another server to go to, one that is silent is given up on. Pings tell it from one that is only busy.
_WATCHFUL_OPTIONS = [
    ("grpc.keepalive_time_ms", 2000),
    ("grpc.keepalive_timeout_ms", 3000),
    ("grpc.http2.ping_timeout_ms", 3000),
    ("grpc.http2.max_pings_without_data", 0),
    # Despite its name, this is how long one attempt to connect may take.
    ("grpc.min_reconnect_backoff_ms", 3000),
]
UNREACHABLE = "cannot reach knnd at "
# How gRPC's own accounts of a connection begin.
_BROKEN = re.compile(
    "failed to connect|DNS resolution|errors resolving|Socket closed|Stream removed|recvmsg|sendmsg"
    "|ping timeout|keepalive"
)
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


def _addresses(text: str) -> list[str]:
    addresses = [address.strip() for address in text.split(",")]
    if any(address.startswith(("http://", "https://")) for address in addresses):
        raise ValueError(f"the address is {text!r}; expected HOST:PORT, with tls=True for TLS")
    if not all(addresses):
        raise ValueError(f"the address is {text!r}; expected HOST:PORT, or several with commas between them")
    return addresses


class Connection:
    """A channel to each server, which connects when it is first used, and the headers of every call."""

    def __init__(self, address: str | None, api_key: str | None, tls: Tls | bool | None) -> None:
        self.addresses = _addresses(address or _variable("KNN_SERVER") or "127.0.0.1:7560")
        self.has_several = len(self.addresses) > 1
        # The server that a request goes to first.
        self.current = 0
        self.token = Token()
        self.is_closed = False
        key = _key_from_environment() if api_key is None else api_key
        if key is not None and not re.fullmatch("[!-~]+", key):
            raise ValueError("the API key must be visible ASCII characters, with no space or line break")
        self._key = (("authorization", f"Bearer {key}"),) if key else ()
        tls = _tls_from_environment() if tls is None else tls
        self._is_secure = bool(tls)
        options = _CHANNEL_OPTIONS + (_WATCHFUL_OPTIONS if self.has_several else [])
        if not tls:
            self.channels = [grpc.insecure_channel(address, options) for address in self.addresses]
            return
        files = Tls() if tls is True else tls
        if (files.certificate is None) != (files.key is None):
            raise ValueError("give both a TLS certificate and its key, or neither")
        credentials = grpc.ssl_channel_credentials(
            _pem("ca", files.ca), _pem("key", files.key), _pem("certificate", files.certificate)
        )
        self.channels = [grpc.secure_channel(address, credentials, options) for address in self.addresses]

    def headers(self) -> tuple[tuple[str, str], ...]:
        return (*self._key, (HEADER, self.token.text)) if self.token.text else self._key

    def leave(self, server: int) -> int:
        """The server after one that failed. Later requests start there, unless they had moved on already."""
        following = (server + 1) % len(self.channels)
        if self.current == server:
            self.current = following
        return following

    def close(self) -> None:
        self.is_closed = True
        for channel in self.channels:
            channel.close()

    def explain_unavailable(self, message: str) -> str:
        """Names the server in gRPC's account of a failed connection, and leaves the server's own messages alone."""
        if not _BROKEN.match(message):
            return message
        hint = "check that it serves TLS, and the certificates" if self._is_secure else "check whether it needs TLS"
        cause = message.rpartition("last error: ")[2]
        is_handshake = message.startswith("failed to connect") and "refused" not in cause
        return f"{UNREACHABLE}{','.join(self.addresses)}: {cause}" + (f"; {hint}" if is_handshake else "")
