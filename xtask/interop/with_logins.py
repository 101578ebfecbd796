# mypy: disable-error-code="import-untyped,import-not-found"
"""Logs in with PyHive, impyla and plain HTTP, as `python with_logins.py SETUP PORT HTTP_PORT`.

It runs in the folder of `cargo xtask interop access`, and holds ann's Kerberos tickets.
"""

import json
import logging
import os
import ssl
import sys
from collections.abc import Callable
from functools import partial
from http.client import HTTPConnection, HTTPResponse
from typing import Any

import kerberos
from common import expect, expect_failure, query, reported
from impala import dbapi
from pyhive import hive

HOST = "localhost"
SETUP, PORT, HTTP_PORT = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
WRONG = "Error validating the login"


def pyhive(password: str | None, scheme: str | None = None) -> Any:
    """Without a password, it uses the tickets and claims to be somebody else."""
    options: dict[str, Any] = {"auth": "KERBEROS", "username": "boss"}
    if password is None:
        options["kerberos_service_name"] = "HTTP" if scheme else "hive"
    else:
        auth = "BASIC" if scheme else "LDAP"
        options = {"auth": auth, "username": "ann", "password": password}
    if scheme == "https":
        options |= {"ssl_cert": "required", "check_hostname": "true"}
    return hive.connect(HOST, HTTP_PORT if scheme else PORT, scheme=scheme, **options)


def impyla(password: str | None, http: bool = False) -> Any:
    return dbapi.connect(
        HOST,
        HTTP_PORT if http else PORT,
        user="ann" if password else None,
        password=password,
        auth_mechanism="LDAP" if password else "GSSAPI",
        kerberos_service_name="hive",
        use_ssl=SETUP == "tls",
        ca_cert="ca.pem" if SETUP == "tls" else None,
        use_http_transport=http,
        http_path="cliservice",
        retries=1,
    )


def check_login(name: str, connect: Callable[[str | None], Any]) -> None:
    for method, password in [("password", "secret"), ("Kerberos", None)]:
        with (
            reported(f"{name}, {method}"),
            connect(password) as connection,
            connection.cursor() as cursor,
        ):
            expect(query(cursor, "SELECT current_user()"), [("ann",)])


def sessions(headers: dict[str, str]) -> HTTPResponse:
    connection = HTTPConnection(HOST, HTTP_PORT)
    connection.request("GET", "/sessions", headers=headers)
    return connection.getresponse()


def negotiate() -> tuple[Any, dict[str, str]]:
    """A context and its header, in SPNEGO proper, as browsers send it."""
    mechanism = kerberos.GSS_MECH_OID_SPNEGO
    _, context = kerberos.authGSSClientInit(f"HTTP@{HOST}", mech_oid=mechanism)
    kerberos.authGSSClientStep(context, "")
    token = kerberos.authGSSClientResponse(context)
    return context, {"Authorization": f"Negotiate {token}"}


def check_spnego() -> None:
    expect(sessions({}).headers.get_all("WWW-Authenticate", [""])[0], "Negotiate")
    context, header = negotiate()
    with pyhive("secret"):
        response = sessions(header)
        expect([row["user"] for row in json.load(response)], ["ann"])
    proof = response.headers["WWW-Authenticate"].removeprefix("Negotiate ")
    expect(kerberos.authGSSClientStep(context, proof), kerberos.AUTH_GSS_COMPLETE)
    cookie = response.headers["Set-Cookie"].split(";")[0]
    expect(sessions({"Cookie": cookie}).status, 200)
    spent, forged = header, {"Cookie": cookie.replace("YW5u", "Ym9i")}
    junk = [{"Authorization": f"Negotiate {token}"} for token in ["", "YAA=", "AAAA"]]
    for headers in [spent, forged, *junk]:
        expect(sessions(headers).status, 401)


def check_foreign_realm() -> None:
    os.environ["KRB5CCNAME"] = "foreign.tickets"
    expect_failure(lambda: pyhive(None), "ann@AWAY.TEST", "auth_to_local")
    expect(sessions(negotiate()[1]).status, 401)


def main() -> None:
    logging.getLogger("impala").setLevel(logging.CRITICAL)
    if SETUP == "protected":
        with reported("no password, and no HTTP in the clear"):
            expect_failure(lambda: pyhive("secret"), "needs a Kerberos ticket")
            expect(b"needs TLS" in sessions(negotiate()[1]).read(), True)
        return
    check_login("impyla", impyla)
    check_login("impyla over HTTP", partial(impyla, http=True))
    if SETUP == "tls":
        os.environ[ssl.get_default_verify_paths().openssl_cafile_env] = "ca.pem"
        check_login("PyHive over HTTP", partial(pyhive, scheme="https"))
        with reported("PyHive without TLS"):
            expect_failure(lambda: pyhive("secret"), "speaks only TLS")
        return
    check_login("PyHive", pyhive)
    check_login("PyHive over HTTP", partial(pyhive, scheme="http"))
    with reported("PyHive, a wrong password"):
        expect_failure(lambda: pyhive("wrong"), WRONG)
    with reported("SPNEGO proves both sides, once"):
        check_spnego()
    with reported("a foreign realm has no users"):
        check_foreign_realm()


if __name__ == "__main__":
    main()
