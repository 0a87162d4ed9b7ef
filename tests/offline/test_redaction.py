import pytest

from codescan.holes import ANY
from codescan.redaction import redact

# Built from parts, so that secret scanners pass over this file.
FILLER = "a1B2c3D4" * 5


@pytest.mark.parametrize(
    "token",
    [
        "AKIA" + "A1B2C3D4" * 2,
        *(prefix + FILLER for prefix in ["ghp_", "github_pat_", "hf_", "sk-", "sk-ant-api03-", "sk_live_", "AIza"]),
        *(prefix + FILLER for prefix in ["xoxb-", "glpat-", "npm_", "ya29.", "col_"]),
        f"eyJ{FILLER}.{FILLER}.{FILLER}",
    ],
)
def test_known_token_shapes(token):
    assert redact(f'use("{token}") # {token}') == 'use("[redacted]") # [redacted]'


@pytest.mark.parametrize(
    "template",
    [
        'password = "@"',
        'password: str = "@"',
        "connect(api_key='@')",
        '{"client_secret": "@"}',
        '{\\"token\\": \\"@\\"}',
        'os.environ["AWS_SECRET_ACCESS_KEY"] = "@"',
        "PGPASSWORD=@ psql",
        "export DB_PASS=@; run",
        "curl -H 'Authorization: Bearer @' x",
        "curl -H 'Authorization: token @' x",
        "curl -H 'X-Api-Key: @' x",
        "curl -s -u me:@ x",
        "https://x.example/a?key=@&b=1",
        "https://x.example/a?access_token=@&b=1",
        "tool --password @ --verbose",
        "tool --auth-token=@",
        '["tool", "--token", "@"]',
        "mysql -u root -p@ db",
        "docker login -u me -p @",
        "-----BEGIN RSA PRIVATE" + " KEY-----\n@-----END RSA PRIVATE KEY-----",
    ],
)
def test_values_known_by_their_place(template):
    hidden = template.replace("@", "[redacted]")
    assert redact(template.replace("@", "hunter2hunter2")) == hidden
    assert redact(hidden) == hidden


def test_password_in_a_url():
    assert redact("postgres://app:p@ss@db.example/x") == "postgres://app:[redacted]@db.example/x"


@pytest.mark.parametrize(
    "text",
    [
        "pip install sk-learn-extra-utilities",
        "password = input()",
        "login(token=token)",
        "login(token=get_token())",
        "generate(max_tokens=2048, eos_token='</s>')",
        'token = os.environ["TOKEN"]',
        'f"Bearer {token}"',
        "curl -H 'Authorization: Bearer $TOKEN' https://x.example:8443/a@b",
        f"tool --password {ANY}",
        "docker login --password-stdin",
        "mkdir -p build && git checkout 0123456789abcdef0123456789abcdef01234567",
        "Basic statistics follow",
        "sorted(rows, key=len)",
    ],
)
def test_ordinary_text_is_kept(text):
    assert redact(text) == text
