"""Where a credential starts and ends: too little hidden leaks it, and too much conceals a change."""

import pytest

from planner.redact import HIDDEN, HIDDEN_AND_CHANGED, Redactor
from tests.support.manifests import config_map, daemonset, secret, thing

PW = "Zq7Xv2Lm9Kd4"


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *((name, "sunshine") for name in ("CEPH_KEY", "restuserkey", "DB_PW", "API_KEYS", "TOKEN_PROD", "TOKEN_CI")),
        ("STRIPE_KEY", PW),
        ("SECRET_KEY", "my-super-secret"),
        ("ADMIN_SECRET", "correct-horse-battery1"),
        ("MYSQL_PASSWORD", "$ECRET_1X"),
        ("db_password", "${ECRET}"),
    ],
)
def test_an_env_var_is_hidden(name, value):
    assert Redactor().field(f"spec.env[{name}].value", None, value) == (None, HIDDEN)
    assert Redactor().data({"env": [{"name": name, "value": value}]}) == {"env": [{"name": name, "value": HIDDEN}]}


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("ADMIN_SECRET", "agent"),
        ("TLS_SECRET", "webhook-tls"),
        ("SECRET_NAME", "my-super-secret"),
        ("MYSQL_PASSWORD", "$(OTHER)"),
        ("TOPOLOGY_KEY", "topology.kubernetes.io/zone"),
        ("TOKEN_AUDIENCE", "vault"),
        ("MAX_TOKENS", "4096"),
    ],
)
def test_an_env_var_is_shown(name, value):
    assert Redactor([daemonset()]).field(f"spec.env[{name}].value", None, value) == (None, value)


@pytest.mark.parametrize("path", ["passwords.admin", "credentials.key", "passwords.db.root", "password.value"])
def test_a_value_is_hidden_by_its_parent(path):
    assert Redactor().field(f"spec.{path}", "sunshine", PW) == (HIDDEN, HIDDEN_AND_CHANGED)
    value, shown = "sunshine", HIDDEN
    for key in reversed(path.split(".")):
        value, shown = {key: value}, {key: shown}
    assert Redactor().data(value) == shown


@pytest.mark.parametrize("path", ["credentials.secretName", "credentials.user", "passwords.secretKeyRef.key"])
def test_a_reference_under_such_a_parent_is_shown(path):
    assert Redactor().field(f"spec.{path}", "a1b2c3d4", "cloud") == ("a1b2c3d4", "cloud")


def test_a_key_beside_a_secrets_name_is_shown():
    holder = thing("x.io/v1", "Thing", "t", spec={"credentials": {"name": "login", "key": "cloud_config"}})
    assert Redactor().data(holder) == holder
    assert Redactor([holder]).field("spec.credentials.key", "cloud", "cloud_config") == ("cloud", "cloud_config")


@pytest.mark.parametrize(
    ("text", "credential"),
    [
        ("[client.admin]\n key = {}\n caps mon = allow r\n", f"AQ{PW * 3}=="),
        ("got {} back", f"AQ{PW * 3}=="),
        ("passwords:\n- {}\nhosts:\n- db1\n", "sunshine"),
        ("tokens:\n  ci: {}\n  secretName: login\nhost: db1\n", "sunshine"),
        ('{{"passwords": {{"admin": "{}"}}, "host": "db1"}}', "sunshine"),
        ("https://a.blob.test/c?sv=2020&sig={}&sp=r", "ab%2Bcd%3D"),
        ("https://hooks.slack.com/services/T0/B0/{}", PW),
        ("curl -s -u admin:{} https://x; docker run -u 1:1 x", "sunshine"),
        ("curl --user 'admin:{}' https://x", "two words"),
        ("mysql -uroot -p{} shop; mkdir -pv /data", "sunshine"),
        ("PGPASSWORD={} psql -c 'drop database shop'", "sunshine"),
        ("PASSWORD={}\n", "a;b&c"),
        ("password={},vers=1.0", "a,b"),
        ("name=admin,secret={},mds_namespace=fs1", f"{PW}=="),
        ("TOKEN=$(login --password={} -v) ls", "sunshine"),
        ("postgres://{}@db1/x?application_name=me@corp1", "app:p@ss"),
    ],
)
def test_only_the_credential_is_hidden(text, credential):
    shown = Redactor().text(text.format(credential))
    assert shown == text.format(HIDDEN)
    assert Redactor().text(shown) == shown


@pytest.mark.parametrize(
    "text",
    [
        "PASSWORD=$(cat /pw) rm -rf /data",
        "cd /; TOKEN=$(cat $(ls /t)) ls",
        'curl -u "admin:$PASSWORD" x; mysql -p$PASSWORD; mysql -p shop',
        "credentials:\n  name: login\n  key: cloud\n",
    ],
)
def test_text_with_only_references_stays(text):
    assert Redactor().text(text) == text


def test_a_password_among_a_programs_arguments_is_hidden():
    commands = [["curl", "-u", "admin:sunshine"], ["/bin/mysql", "-psunshine"], ["mkdir", "-pv"]]
    assert Redactor().data(commands) == [["curl", "-u", HIDDEN], ["/bin/mysql", HIDDEN], ["mkdir", "-pv"]]


@pytest.mark.parametrize("value", ["array-a.example.com", "production-pool", "quay.io/cephcsi", "https://a.test:80/v1"])
def test_a_harmless_setting_of_a_secret_is_hidden_only_in_logs(value):
    redactor = Redactor([secret(config=f"target: {value}\npassword: {PW}\n")])
    assert redactor.data([value, f"target: {value}", PW]) == [value, f"target: {value}", HIDDEN]
    assert redactor.log(f"dial {value} failed") == f"dial {HIDDEN} failed"


@pytest.mark.parametrize(
    ("line", "value"),
    [("hook: {}", f"https://a.test/{PW}"), ("password: {}", "my-own-words"), ("tokens:\n  ci: {}", "my-own-words")],
)
def test_any_other_setting_of_a_secret_is_hidden_everywhere(line, value):
    assert Redactor([secret(config=f"a: b\n{line.format(value)}\n")]).data(value) == HIDDEN


PIECES = [
    "A-",
    "token=$(",
    "pw=a,b",
    "curl -u ",
    "mysql -p'",
    "://a:@a",
    "tokens:\n key: |\n",
    "tokens: [a ",
    " key: a\n",
]


@pytest.mark.parametrize("piece", PIECES)
def test_repetitive_text_does_not_hang_the_patterns(piece):
    text = piece * (50_000 // len(piece)) + "!"
    shown = Redactor([secret(file=f"a: {text}"), config_map(secret=text)]).text(f"tokens:\n{text}")
    assert shown.startswith("tokens:")
