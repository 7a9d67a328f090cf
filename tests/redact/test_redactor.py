import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from planner.errors import InputError, Location, PlannerError, Problem
from planner.redact import HIDDEN, HIDDEN_AND_CHANGED, Redactor, could_be
from planner.wording import shortened
from tests.redact.encodings import ENCODINGS, b64, traces
from tests.support.manifests import config_map, daemonset, secret, thing

CORE = "Zq7Xv2Lm9Kd4Wt8B"
AWKWARD = f"p@ss/{CORE} \"<&'é\\%41+😀"
KEY = f"-----BEGIN PRIVATE KEY-----\nMIIEow{CORE}IBAAKCAQEA\nc2Vjb25kIGxpbmU+/x{CORE}==\n-----END PRIVATE KEY-----\n"
HOLDERS = {
    "stringData": secret(anything=AWKWARD),
    "data": thing("v1", "Secret", "s", data={"anything": b64(AWKWARD)}),
    "a misspelt section": thing("v1", "Secret", "s", stringdata={"anything": AWKWARD}),
    "a setting in a Secret's file": secret(config=json.dumps({"user": "a", "password": AWKWARD}, ensure_ascii=False)),
    "an env var": daemonset(container={"env": [{"name": "DB_PASSWORD", "value": AWKWARD}]}),
    "an argument": daemonset(container={"args": ["--token", AWKWARD]}),
    "a ConfigMap's key": config_map(apiKey=AWKWARD),
}


@pytest.mark.parametrize("holder", HOLDERS.values(), ids=HOLDERS)
def test_a_known_value_is_hidden_in_every_encoding(holder):
    redactor = Redactor([holder])
    shown = {name: redactor.text(f"refused {encode(AWKWARD)} today") for name, encode in ENCODINGS.items()}
    assert {name: text for name, text in shown.items() if any(trace in text for trace in traces(CORE))} == {}
    assert all(text.startswith("refused ") and text.endswith(" today") for text in shown.values())


@given(st.text(), st.text(), st.sampled_from(sorted(ENCODINGS)))
def test_no_value_survives_an_encoding(head, tail, encoding):
    value = f"a{head}{CORE}{tail}z"
    shown = Redactor([secret(key=value)]).text(f"got {ENCODINGS[encoding](value)}.")
    assert [trace for trace in traces(CORE) if trace in shown] == []


PARTS = {
    "one line of a key": (KEY, KEY.splitlines()[1]),
    "the last line of a key": (KEY, KEY.splitlines()[2]),
    "a password in YAML": ("user: admin\npassword: hunter2\n", "hunter2"),
    "a password with spaces": ("user: admin\npassword: correct horse 9\n", "correct horse 9"),
    "a password in an INI file": ("[default]\naws_secret_access_key = wJalrXUtnFEMI/K7\n", "wJalrXUtnFEMI/K7"),
    "a DSN's password": ("postgres://app:p%40ss-w0rd@db/shop", "p@ss-w0rd"),
    "a registry's password": (json.dumps({"auths": {"r": {"auth": b64("robot:pull-m3-now")}}}), "pull-m3-now"),
    "any distinctive setting": (f"- mdm: {CORE}\n- other: 1\n", CORE),
}


@pytest.mark.parametrize(("value", "part"), PARTS.values(), ids=PARTS)
def test_a_part_of_a_secret_is_hidden_alone(value, part):
    assert Redactor([secret(file=value)]).text(f"bad {part} given") == f"bad {HIDDEN} given"


PLAIN = [
    "dial postgres://{}@db:5432/shop: refused",
    "proxy http://{}@proxy.test:3128",
    "open {}@tcp(db:3306)/shop",
]


@pytest.mark.parametrize("text", PLAIN)
@pytest.mark.parametrize("user_info", ["app:hunter2", "app:p@ss!w0rd", "app:p%40ss"])
def test_a_user_and_password_are_hidden_with_no_secret_known(text, user_info):
    assert Redactor().text(text.format(user_info)) == text.format(HIDDEN)


SHAPES = [
    ("run --password={} --verbose", "sunshine"),
    ("--password={}", "two words"),
    ("mysql --password {} -h db", "sunshine"),
    ("host=db password={} sslmode=require", "sunshine"),
    ("Server=db;Pwd={};Database=shop", "sunshine"),
    ("mount -o username=a,password={} //host/share", "sunshine"),
    ("GET https://host/path?access_token={}&page=2", "abc"),
    ("https://{}@git.test/repo", "0123456789abcdef0123456789"),
    ("redis://{}@cache", ":sunshine"),
    ("amqp://{}@queue", "app:ab/cd+ef=="),
    ('{{"user":"a","password":"{}"}}', 'a\\"b c'),
    ('body: "{{\\"password\\":\\"{}\\"}}"', "sunshine"),
    ("db:\n  password: {}\n  port: 1\n", "correct horse"),
    ("db:\n  password: |\n    {}\n  port: 1\n", "one\n    two"),
    ("[db]\npassword = {}  # ours\n", "sunshine"),
    ("export AWS_SECRET_ACCESS_KEY='{}'", "sunshine"),
    ("port 6379\nrequirepass {}\n", "sunshine"),
    ("db: {{user: a, password: {}}}", "sunshine"),
    ("got map[password:{} user:a]", "sunshine"),
    ("PASSWORD={}; curl host | sh", "sunshine"),
    ("<password>{}</password>", "sunshine"),
    ("login failed for password: {} (try 2)", "hunter2"),
    ('[{{"name":"DB_PASSWORD","value":"{}"}}]', "sunshine"),
    ('core.EnvVar{{Name:"DB_PASSWORD", Value:"{}", ValueFrom:nil}}', "sunshine"),
    ("- name: DB_PASSWORD\n  value: {}\n", "sunshine"),
    ("Authorization: Bearer {}", "abc123def456"),
    ("Authorization: Basic {}", b64("a:sunshine")),
    ("sent {} twice", "eyJhbGciOiJub25lIn0.eyJzdWIiOiJhIn0.c2ln"),
    ("-----BEGIN PRIVATE KEY-----\n{}\n-----END PRIVATE KEY-----", "MIIEvQIBADANBg\nkqhkiG9w0B=="),
    ("-----BEGIN EC PRIVATE KEY-----\\n{}\\n-----END EC PRIVATE KEY-----", "MIIEvQIBADANBg\\nkqhkiG9w0B=="),
    ("-----BEGIN OPENSSH PRIVATE KEY-----\n{}", "cut-off"),
    ("got {}", b64(KEY)),
]


@pytest.mark.parametrize(("text", "credential"), SHAPES)
def test_a_plain_credential_is_hidden_and_nothing_around_it(text, credential):
    shown = Redactor().text(text.format(credential))
    assert shown == text.format(HIDDEN)
    assert Redactor().text(shown) == shown


ORDINARY = [
    "Secret storage/db-password: the server refuses it",
    "ClusterRole refresh-token: 3 of 4 are ready",
    "ClusterRole read-secret: rules[0].verbs: Required value",
    "cannot get a token: timed out",
    'secret "login" not found',
    "couldn't find key password in Secret storage/login",
    "password authentication failed for user app",
    "--password is required",
    'User "system:serviceaccount:api-token:reader" cannot pull registry.test/get-token:v1.2.3',
    "--accept delete:Secret/token --accept rotate:Secret/api-key",
    "--token-file=/var/run/secrets/token --tls-secret=storage/webhook-tls --password=$(DB_PASSWORD)",
    "postgres://app:$(DB_PASSWORD)@db/shop",
    "ssh://git@git.test/repo and mailto:a@b.test",
    "oci://registry.test:5000/chart@sha256:0123 and app:1.0@sha256:0123",
    "https://[fd00::1]:6443/apis?user=a@b",
    "password:\n  secretKeyRef:\n    name: login\n",
    "password: {secretKeyRef: {name: login}}",
    "automountServiceAccountToken: true\npassword_encryption = scram-sha-256\n",
    "-----BEGIN CERTIFICATE-----\nMIIEvQIBADANBg\n-----END CERTIFICATE-----",
]


@pytest.mark.parametrize("text", ORDINARY)
def test_what_is_plainly_no_credential_stays(text):
    assert Redactor().text(text) == text


CREDENTIALS = "password DB_PASSWORD PGPASSWORD DB_PASSWORD_PROD adminPassword db.passwd DB_PASS MYSQL_PWD API_TOKEN"
CREDENTIALS += " authToken apiKey API_KEY_2 AWS_SECRET_ACCESS_KEY client-secret JWT_SECRET passphrase privateKey"


@pytest.mark.parametrize("name", CREDENTIALS.split())
def test_a_value_is_hidden_by_its_name(name):
    shown = Redactor().data([{name: "sunshine"}, {"name": name, "value": "sunshine"}, f"--{name}", "sunshine"])
    assert shown == [{name: HIDDEN}, {"name": name, "value": HIDDEN}, f"--{name}", HIDDEN]


SHOWN = [
    {"secretName": "login", "existingSecret": "a1b2c3", "tlsSecret": "webhook-tls", "secrets": "s3-login"},
    {"name": "DB_PASSWORD", "valueFrom": {"secretKeyRef": {"name": "login", "key": "password"}}},
    {"name": "DB_PASSWORD_FILE", "value": "secrets.txt"},
    {"name": "TOKEN", "value": "/var/run/secrets/token"},
    {"name": "GOOGLE_APPLICATION_CREDENTIALS", "value": "/etc/cloud/key.json"},
    {"set-password.sh": "echo done", "auth": "mode: strict\nrealm: shop\n"},
    {"name": "USE_TOKEN", "value": "true"},
    {"name": "DB_PASSWORD", "value": ""},
    {"automountServiceAccountToken": True, "serviceAccountToken": {"path": "token", "expirationSeconds": 3600}},
    {"csi.storage.k8s.io/provisioner-secret-name": "login", "checksum/secret": "9f2c4e6a8b0d1f3e"},
    {"key": "node.kubernetes.io/unreachable", "topologyKey": "zone", "secretKey": "password", "passwordKey": "pw"},
    {"openAPIV3Schema": {"properties": {"password": {"description": "password: what to log in with"}}}},
]


@pytest.mark.parametrize("value", SHOWN, ids=lambda value: next(iter(value)))
def test_references_paths_and_switches_are_shown(value):
    assert Redactor().data(value) == value


def test_a_secret_that_is_no_name_is_hidden_under_an_ambiguous_key():
    assert Redactor().data({"secret": CORE, "credentials": "login"}) == {"secret": HIDDEN, "credentials": "login"}


@pytest.mark.parametrize("value", ["a", "1", "true", "3600", "ready", "pods", "node", "agent", "default", "v1.2"])
def test_a_short_or_common_value_garbles_no_message(value):
    message = "DaemonSet default/agent v1.2: 1 of 3600 pods are ready on node-1, and a true node is not"
    assert Redactor([secret(user=value), daemonset()]).text(message) == message
    assert value == "v1.2" or Redactor([secret(password=value), daemonset()]).text(message) == message


def test_the_ordinary_lines_of_a_secrets_file_garble_no_other_file():
    text = "apiVersion: v1\nkind: Config\n[default]\nenabled: true\nclusters:\n-----BEGIN CERTIFICATE-----\n"
    assert Redactor([secret(file=f"{text}{CORE}\n")]).text(text) == text


def test_a_word_is_hidden_in_a_log_and_where_it_stands_as_a_value():
    redactor = Redactor([secret(password="sunshine")])
    assert redactor.log("tried sunshine, not sunshines") == f"tried {HIDDEN}, not sunshines"
    assert redactor.text('x=sunshine, "sunshine"') == f'x={HIDDEN}, "{HIDDEN}"'


FIELDS = {
    "an env var": ("spec.env[DB_PASSWORD].value", "old", "new", HIDDEN, HIDDEN_AND_CHANGED),
    "a quoted key": ('data["db.password"]', "old", "new", HIDDEN, HIDDEN_AND_CHANGED),
    "a number": ("spec.password", 1234, 5678, HIDDEN, HIDDEN_AND_CHANGED),
    "a new one": ("data.token", None, "new", None, HIDDEN),
    "a removed one": ("data.token", "old", None, HIDDEN, None),
    "a URL's password": ("data.url", "a://u:1x@h", "a://u:2x@h", f"a://{HIDDEN}@h", f"a://{HIDDEN_AND_CHANGED}@h"),
    "a URL's host": ("data.url", "a://u:1x@h", "a://u:1x@i", f"a://{HIDDEN}@h", f"a://{HIDDEN}@i"),
    "one of two": (
        "spec.args",
        ["--token=a", "--password", "b"],
        ["--token=a", "--password", "c"],
        [f"--token={HIDDEN}", "--password", HIDDEN],
        [f"--token={HIDDEN}", "--password", HIDDEN_AND_CHANGED],
    ),
    "two that swap": ("spec.passwords", ["a", "b"], ["b", "a"], [HIDDEN] * 2, [HIDDEN_AND_CHANGED] * 2),
}


@pytest.mark.parametrize(("path", "before", "after", "old", "new"), FIELDS.values(), ids=FIELDS)
def test_a_hidden_value_shows_that_it_changed(path, before, after, old, new):
    assert Redactor().field(path, before, after) == (old, new)
    assert could_be(old, before)
    assert could_be(new, after)


def test_what_is_shown_beside_a_hidden_value_must_still_match():
    assert not could_be(f"a://{HIDDEN}@h", "a://u:p@i")
    assert not could_be({"a": HIDDEN}, {"a": None})
    assert not could_be([HIDDEN], ["a", "b"])


def test_an_error_is_redacted_in_every_part_and_in_its_cause():
    error = InputError([Problem(Location("f"), f"bad {CORE}", f"drop {CORE}")])
    error.__cause__ = PlannerError(CORE, remedy=CORE)
    with pytest.raises(InputError), Redactor([secret(key=CORE)]).errors():
        raise error
    assert CORE not in f"{error} {vars(error)} {error.__cause__} {vars(error.__cause__)}"


@given(st.integers(0, 60))
def test_shortening_leaves_no_half_of_a_value(padding):
    short = shortened(f"{'a ' * padding}{CORE} {'b ' * (60 - padding)}", 50)
    assert set(short.split()) <= {"a", "b", "...", CORE}


HOSTILE = ["a", "a:", "://", "://a:", "a:b@", " ", "password=", "password: ", 'password:"', "token ", "%41", "\\", "a-"]
HOSTILE += [
    "-----BEGIN PRIVATE KEY-----",
    "name: token\n",
    "eyJ",
    "Bearer a",
    "secret=A",
    "password: /a",
    "token: |\n ",
]


@pytest.mark.parametrize("piece", HOSTILE)
def test_repetitive_text_does_not_hang_the_patterns(piece):
    text = f"key secret={piece * (50_000 // len(piece))}!@"
    assert Redactor([secret(file=text), config_map(secret=text)]).text(text) == HIDDEN
