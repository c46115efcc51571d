"""Scripted models behind each cloud's paths and authentication, and the services that hand out the clouds' tokens.

What each accepts is what the vendor's Python SDK sends. Everything is on loopback, and every secret is made up.
"""

import datetime
import functools
import hashlib
import hmac
import ipaddress
import json
import re
import ssl
import threading
from http.server import ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import jwt
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from ccx_loop.demo.models import Exchange
from support.models import ScriptedModels, send_json

API_KEY = "cloud-made-up-key"
AWS_KEY_ID = "ASIA-made-up-key-id"
AWS_SECRET = "aws-made-up-key-secret"
AWS_SESSION = "aws-made-up-key-session"
JOB_TOKEN = "runtime-made-up-job-token"
GIVEN_TOKEN = "entra-made-up-key-given"
REGION = "us-east-1"
MESSAGES = r"/v1/messages(/count_tokens)?(\?beta=true)?"
VERTEX_MODELS = "/v1/projects/example/locations/global/publishers/anthropic/models"
GOOGLE_SCOPE = "https://www.googleapis.com/auth/cloud-platform"


class Clouds(ScriptedModels):
    def __init__(self, folder):
        super().__init__()
        self.folder = folder
        self.turned_away = []
        self.tokens = []  # all that were handed out
        self.token_seconds = 3600
        self.login_failures = []  # statuses for the next requests for a token
        self._logins = {scheme: self._login_server(scheme) for scheme in ("http", "https")}

    def __exit__(self, *_):
        for server in self._logins.values():
            server.shutdown()
            server.server_close()
        super().__exit__()

    def settings(self, *ways):
        """The variables for each way, such as "bedrock role", as a user or the vendor's login action sets them."""
        env = {}
        for way in ways:
            provider, _, login = way.partition(" ")
            env |= self._address(provider) | self._login(provider, login)
        return env

    def _address(self, provider):
        url = f"{self.url}/{provider}"
        return {
            "bedrock": {
                "CLAUDE_PROVIDER": "bedrock",
                "AWS_REGION": REGION,
                "ANTHROPIC_BEDROCK_MANTLE_BASE_URL": f"{url}/anthropic",
            },
            "vertex": {
                "CLAUDE_PROVIDER": "vertex",
                "GOOGLE_CLOUD_PROJECT": "example",
                "ANTHROPIC_VERTEX_BASE_URL": f"{url}/v1",
            },
            "foundry": {"CLAUDE_PROVIDER": "foundry", "ANTHROPIC_FOUNDRY_BASE_URL": f"{url}/anthropic/"},
            "azure": {"CODEX_PROVIDER": "azure", "AZURE_OPENAI_ENDPOINT": f"{url}/"},
        }[provider]

    def _login(self, provider, login):
        identity_url = f"{self._login_url('http')}/identity?api-version=2.0"
        match provider, login:
            case "bedrock", "key":
                return {"AWS_BEARER_TOKEN_BEDROCK": API_KEY}
            case "bedrock", "user":
                return {"AWS_ACCESS_KEY_ID": AWS_KEY_ID, "AWS_SECRET_ACCESS_KEY": AWS_SECRET}
            case "bedrock", "role":
                return self._login("bedrock", "user") | {"AWS_SESSION_TOKEN": AWS_SESSION}
            case "vertex", "key":
                return self._google_file(
                    type="service_account",
                    client_email="bot@example.test",
                    private_key=private_key_text(),
                    token_uri=f"{self._login_url('http')}/google/token",
                )
            case "vertex", "federated":
                return self._google_file(
                    type="external_account",
                    audience="//iam.googleapis.com/projects/1/locations/global/workloadIdentityPools/p/providers/q",
                    subject_token_type="urn:ietf:params:oauth:token-type:jwt",
                    token_url=f"{self._login_url('http')}/google/exchange",
                    credential_source={
                        "url": f"{identity_url}&audience=google",
                        "headers": {"Authorization": f"Bearer {JOB_TOKEN}"},
                        "format": {"type": "json", "subject_token_field_name": "value"},
                    },
                )
            case _, "key":
                return {"ANTHROPIC_FOUNDRY_API_KEY" if provider == "foundry" else "AZURE_OPENAI_API_KEY": API_KEY}
            case _, "token":
                name = "ANTHROPIC_FOUNDRY_AUTH_TOKEN" if provider == "foundry" else "AZURE_OPENAI_AD_TOKEN"
                return {name: GIVEN_TOKEN}
            case _, "federated":
                return {
                    "AZURE_CLIENT_ID": "application",
                    "AZURE_TENANT_ID": "tenant",
                    "AZURE_AUTHORITY_HOST": self._login_url("https"),
                    "REQUESTS_CA_BUNDLE": str(self.folder / "certificate.pem"),
                    "ACTIONS_ID_TOKEN_REQUEST_URL": identity_url,
                    "ACTIONS_ID_TOKEN_REQUEST_TOKEN": JOB_TOKEN,
                }

    def _google_file(self, **info):
        path = self.folder / "gha-creds.json"
        path.write_text(json.dumps(info))
        path.chmod(0o640)  # as Google's action leaves it
        return {"GOOGLE_APPLICATION_CREDENTIALS": str(path)}

    def answer(self, exchange, request):
        if self._accepts(exchange.path, exchange.headers, request):
            return super().answer(exchange, request)
        self.turned_away.append(exchange.path)
        error = {"type": "authentication_error", "message": f"wrong path or login: {exchange.headers['Authorization']}"}
        return send_json(exchange, 401, {"type": "error", "error": error})

    def _accepts(self, path, headers, request):
        body = json.loads(request)
        bearer = headers.get("Authorization", "").removeprefix("Bearer ")
        entra = bearer == GIVEN_TOKEN or (bearer in self.tokens and bearer.startswith("entra"))
        if re.fullmatch(f"/bedrock/anthropic{MESSAGES}", path):
            return body["model"].startswith("anthropic.") and (bearer == API_KEY or _signed(path, headers, request))
        if re.fullmatch(rf"/vertex{VERTEX_MODELS}/claude-[\w@-]+:(streamRawPredict|rawPredict)", path):
            dialect = "model" not in body and body["anthropic_version"] == "vertex-2023-10-16"
            return dialect and bearer in self.tokens and bearer.startswith("google")
        if re.fullmatch(f"/foundry/anthropic{MESSAGES}", path):
            return entra or headers["x-api-key"] == headers["api-key"] == API_KEY
        return path == "/azure/openai/v1/responses" and (entra or headers["api-key"] == API_KEY)

    def _login_url(self, scheme):
        return f"{scheme}://127.0.0.1:{self._logins[scheme].server_port}"

    def _login_server(self, scheme):
        """Microsoft's library insists on TLS."""
        server = ThreadingHTTPServer(("127.0.0.1", 0), type("Login", (_Login,), {"clouds": self}))
        if scheme == "https":
            (self.folder / "certificate.pem").write_bytes(_certificate())
            (self.folder / "certificate.key").write_text(private_key_text())
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(self.folder / "certificate.pem", self.folder / "certificate.key")
            (self.folder / "certificate.key").unlink()
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        return server


class _Login(Exchange):
    def do_GET(self):
        url = urlsplit(self.path)
        if url.path == "/identity" and self.headers["Authorization"] == f"Bearer {JOB_TOKEN}":
            return send_json(self, 200, {"value": f"identity for {dict(parse_qsl(url.query))['audience']}"})
        if url.path == "/tenant/v2.0/.well-known/openid-configuration":
            tenant = f"https://{self.headers['Host']}/tenant"
            endpoints = {f"{name}_endpoint": f"{tenant}/{name}" for name in ("authorization", "token")}
            return send_json(self, 200, endpoints | {"issuer": f"{tenant}/v2.0"})
        return send_json(self, 400, {"error": "unknown"})

    def do_POST(self):
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        if self.clouds.login_failures:
            status = self.clouds.login_failures.pop(0)
            return send_json(self, status, {"error": "temporarily_unavailable" if status >= 500 else "invalid_grant"})
        if not (issuer := self._issuer(form)):
            return send_json(self, 400, {"error": "invalid_grant"})
        self.clouds.tokens.append(f"{issuer}-made-up-key-{len(self.clouds.tokens)}")
        lasting = {"expires_in": self.clouds.token_seconds, "token_type": "Bearer"}
        return send_json(self, 200, {"access_token": self.clouds.tokens[-1], **lasting})

    def _issuer(self, form):
        match urlsplit(self.path).path, form:
            case "/google/token", {"assertion": assertion}:
                claims = jwt.decode(assertion, _private_key().public_key(), ["RS256"], {"verify_aud": False})
                return claims["scope"] == GOOGLE_SCOPE and "google"
            case "/google/exchange", {"subject_token": "identity for google", "scope": scope}:
                return scope == GOOGLE_SCOPE and "google"
            case "/tenant/token", {"client_assertion": "identity for api://AzureADTokenExchange", "scope": scope}:
                return scope == "https://cognitiveservices.azure.com/.default" and "entra"
        return None


def _signed(target, headers, body):
    """Signature Version 4, worked out apart from the library that made it."""
    pattern = rf"AWS4-HMAC-SHA256 Credential={AWS_KEY_ID}/(\S+), SignedHeaders=(\S+), Signature=(\w+)"
    if not (found := re.fullmatch(pattern, headers.get("Authorization", ""))):
        return False
    scope, names, signature = found.groups()
    path, _, query = target.partition("?")
    listed = "".join(f"{name}:{headers[name]}\n" for name in names.split(";"))
    request = "\n".join(["POST", path, query, listed, names, hashlib.sha256(body).hexdigest()])
    text = "\n".join(["AWS4-HMAC-SHA256", headers["x-amz-date"], scope, hashlib.sha256(request.encode()).hexdigest()])
    key = f"AWS4{AWS_SECRET}".encode()
    for part in (headers["x-amz-date"][:8], REGION, "bedrock-mantle", "aws4_request", text):
        key = hmac.digest(key, part.encode(), "sha256")
    return key.hex() == signature and "host" in names


@functools.cache
def _private_key():
    return rsa.generate_private_key(65537, 2048)


def private_key_text():
    plain = serialization.NoEncryption()
    return _private_key().private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, plain).decode()


@functools.cache
def _certificate():
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "127.0.0.1")])
    now = datetime.datetime.now(datetime.UTC)
    day = datetime.timedelta(days=1)
    unsigned = x509.CertificateBuilder(name, name, _private_key().public_key(), 1, now - day, now + day)
    address = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    signed = unsigned.add_extension(address, critical=False).sign(_private_key(), hashes.SHA256())
    return signed.public_bytes(serialization.Encoding.PEM)
