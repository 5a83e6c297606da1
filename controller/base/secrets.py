"""What may be a secret: among variables, by name or by look, and in any text, by a well-known shape."""

import re
from collections.abc import Iterator, Mapping

MIN_SECRET = 4
_LONGEST_SEARCHED = 8192  # characters of a value, for its parts

# Patterns are compiled at first use, since every hook imports this module.
_SECRET_WORD = (
    r"\w*(KEY|TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|CREDENTIAL|COOKIE)S?\d*"
    r"|(DB|SSH|SMTP)?(PASS|PWD|PW)|PIN|PAT|PSK|AUTH|AUTHORIZATION|CREDS|SALT|PEPPER|MNEMONIC|SIG"
)
# As the last word of a name, each says that the value is only about a secret.
_ABOUT = (
    r"FILE|PATH|DIR|SOCK|URL|URI|ENDPOINT|HOST|PORT|DOMAIN|NAME|USER|USERNAME|EMAIL|ID|TYPE|MODE|METHOD|PROVIDER|BACKEND"
    r"|STORE|HELPER|COMMAND|CMD|PREFIX|ALGORITHM|REGION|SCOPES?|TTL|MS|SECONDS|TIMEOUT|EXPIRY|LENGTH|SIZE|LIMIT|ENABLED"
    r"|STRATEGY|DRIVER|MODEL|ISSUER|AUDIENCE|SAMESITE|HASHER|ROUNDS|BUDGET|RESET|EXPIRES?|EXPIRATION|IN"
    r"|LIFETIME|AGE|MINUTES|HOURS|DAYS"
)
# Of a table, a cache or a setting.
_OTHER_KEY = r"(?:^|_)(?:SORT|PRIMARY|FOREIGN|PARTITION|CACHE|ROUTING|IDEMPOTENCY|GIT_CONFIG)_KEY(?:_\d+)?$"
_KEY_FILE = r"[\w./-]+\.(pem|key|json|p8|p12|pfx|pub)|([\w./-]+/)?id_(rsa|ecdsa|ed25519)"
# What stands in for a secret where there is none. To mask one would shred the text, and give it away.
_STAND_INS = (
    r"true|false|none|null|undefined|enabled|disabled|required|optional|auto|default|local|localhost|test|testing|dummy"
    r"|fake|mock|example|todo|changeme|placeholder|development|pass|password|secret|token|user|root|admin|guest"
    r"|basic|bearer|oauth2?|authorization|authentication|postgres|mysql|redis|x+|\*+|\$\{\w+\}|\$[A-Z_]+|<.*>"
)
_WORD = r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[0-9]+"
_UUID = r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_START = r"(?:(?<![\w-])|(?<=\\[nt]))"  # of a word, in a JSON string too
_BREAK = r"(?:[\s│]|\\[nr])"

# By what a text must hold for it to match. None takes in a quote or a shell's operator, so a mask breaks no JSON
# record, and hides no command from someone who is asked to allow it.
_SHAPES = {
    ("sk-",): _START + r"(sk-(?:ant-[a-z]+\d\d-[\w-]{8,}|(?=[\w-]{0,60}[A-Za-z0-9]{16})(?![a-z-]++(?!\w))[\w-]{20,}))",
    ("k_live_", "k_test_", "whsec_"): _START + r"((?:[sr]k_(?:live|test)|whsec)_[A-Za-z0-9+/]{16,}=*)",
    ("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"): _START + r"((?:gh[pousr]|github_pat)_\w{30,})",
    ("glpat-", "glrt-", "gldt-", "glptt-"): _START + r"(gl(?:pat|rt|dt|ptt)-[\w-]{20,}(?:\.[\w-]+)*)",
    ("xox", "xapp-"): _START + r"((?:xox[abeprs]|xapp)-\d[\w-]{10,})",
    ("hooks.slack.com/",): r"hooks\.slack\.com/services/([\w/]{20,})",
    ("/api/webhooks/",): r"discord(?:app)?\.com/api/webhooks/\d+/([\w-]{20,})",
    ("akia", "asia"): _START + r"(A[KS]IA[A-Z0-9]{16})\b",
    ("aiza", "ya29.", "gocspx-"): _START + r"((?:AIza|ya29\.|GOCSPX-)[\w-]{24,})",
    ("npm_", "hf_", "gsk_", "xai-", "dop_v1_"): _START + r"((?:npm_|hf_|gsk_|xai-|dop_v1_)[A-Za-z0-9]{30,})",
    ("pypi-", "tskey-", "age-secret-"): _START + r"((?:pypi-Ag|tskey-[a-z]+-|AGE-SECRET-KEY-1)[\w-]{24,})",
    ("harnessgen-",): r"harnessgen-(?:taps-)?([0-9a-f]{32,52})",  # a phone's topics, and its buttons' tokens
    ("tk_",): _START + r"(tk_[a-z0-9]{29})\b",
    ("sg.",): _START + r"(SG\.[\w-]{20,}\.[\w-]{20,})",
    ("eyj",): _START + r"(eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{8,})",
    ("private key",): (
        rf"-----BEGIN [A-Z ]{{0,20}}PRIVATE KEY(?: BLOCK)?-----{_BREAK}*+"
        rf"((?:{_BREAK}*+[A-Za-z0-9+/=]{{16,}}+)+(?:{_BREAK}++[A-Za-z0-9+/=]++(?={_BREAK}*+-----END))?)"
    ),
    ("://",): r"://[\w.%+~-]*+:([\w.%+~=!*^,:@-]+)@(?=[\w\[])(?!sha256:)",
    ("authorization",): r"(?i)authorization\\?[\"']?: *\\?[\"']?(?:bearer|basic|token) +([\w.+/~=-]{12,})",
}
_ASSIGNMENT = _START + r"([\w-]{2,64}+)(\\?[\"']? ?[=:] ?\\?[\"']?)(?=([\w.+/~-]{8,512}+=*))"
_SETTING = r"""(?<![\w-])([\w-]++)"? ?[=:] ?(?:Bearer |Basic )?(?="([^"]*)"|'([^']*)'|([^\s;&,]{1,512}))"""


def secrets_in(variables: Mapping[str, str], *, by_name_only: bool = False) -> set[str]:
    """The values that may be secrets, and the parts of values."""
    found: set[str] = set()
    for name, value in variables.items():
        if _names_a_secret(name):
            found |= {value, *_parts(value)} if _may_be_one(name, value) else set()
        elif not by_name_only and not _is_path(value) and not _identifies(name, value):
            is_opaque = re.fullmatch(r"[^\s:,;{]+", value) and (_is_random(value) or _is_strong_password(value))
            found |= {value, *_parts(value)} if is_opaque else set(_parts(value))
    return {each for each in found if len(each) >= MIN_SECRET and not _stands_in(each)} - names_in(variables)


def names_in(variables: Mapping[str, str]) -> set[str]:
    """The names of users and databases. A password that repeats one is a stand-in, and often the project's name too."""
    users = {user for value in variables.values() for user in re.findall(r"://([a-z_]{1,32}):", value)}
    named = (
        value for name, value in variables.items() if re.search(r"(?:^|_)(USER|USERNAME|DB|DB_NAME|DATABASE)$", name)
    )
    return users | {value for value in named if re.fullmatch(r"[a-z_]{1,32}", value)}


def shapes_in(text: str) -> Iterator[tuple[int, int]]:
    """The spans of the text that look like a secret, whoever it belongs to."""
    lowered = text.lower()
    for clues, pattern in _SHAPES.items():
        if any(clue in lowered for clue in clues):
            yield from (found.span(1) for found in re.finditer(pattern, text) if not _stands_in(found[1]))
    if any(clue in lowered for clue in ("key", "token", "secret", "passw")):
        for found in re.finditer(_ASSIGNMENT, text):
            name, between, value = found.groups()
            # Code and prose have many a `key` and `token`, so outside a line of an env file the value must look it.
            is_variable = name.isupper() and between.startswith("=") and " " not in between and re.search(r"\d", value)
            looks_it = is_variable or (
                _is_random(value) and not re.fullmatch(r"(?i)((?!api|secret|access).)*keys?", name)
            )
            if looks_it and _names_a_secret(name) and _may_be_one(name, value):
                yield found.span(3)


def _names_a_secret(name: str) -> bool:
    words = re.findall(r"[A-Z0-9]+", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).upper())
    says_so = any(re.fullmatch(_SECRET_WORD, word) for word in words)
    return says_so and not re.fullmatch(_ABOUT, words[-1]) and not re.search(_OTHER_KEY, "_".join(words))


def _identifies(name: str, value: str) -> bool:
    """Whether it is a commit, an image or a UUID, under a name that says so."""
    if re.search(r"(?:^|_)(SHA|COMMIT|COMMIT_(ID|HASH)|REV|REVISION|REF|VERSION|TAG|CACHE_KEY)$", name):
        return bool(re.fullmatch(r"[0-9a-f]{7,64}", value))
    is_id = re.search(r"(?:^|_)(ID|UUID)$", name) and not re.search(r"SECRET|TOKEN|KEY|SESSION", name)
    return bool(re.fullmatch(_UUID if is_id else r"[\w./:-]+@sha256:[0-9a-f]{64}", value))


def _may_be_one(name: str, value: str) -> bool:
    """Whether the value of a secret's name may be a secret. MAX_TOKENS is a count, and SSH_KEY a file."""
    is_count = value.isdecimal() and re.search(r"(?i)tokens|keys|max|min(?![a-z])(?<!admin)", name)
    is_file = _is_path(value) and not _is_random(value) and "/" in value[1:]
    is_key_file = re.fullmatch(_KEY_FILE, value) and not re.search(r"(?i)pass|pw|token", name)
    return not (is_count or is_file or is_key_file or _stands_in(value) or name in ("PWD", "OLDPWD"))


def _parts(value: str) -> Iterator[str]:
    """The parts that may be secrets of a URL, a connection string, a header, a command line, a list or JSON."""
    from urllib.parse import unquote

    value = value[:_LONGEST_SEARCHED]
    for letter in (r"[^\s/]", r"\S"):  # a password ought to be encoded, and often is not
        for password in re.findall(rf"://[^\s:/@]*+:(?!\d+/)({letter}{{1,512}})@", value):
            yield from (password, unquote(password))
    yield from re.findall(r"\A[\w.-]+:(\S{1,512})@(?:tcp|unix)\(", value)  # Go's driver for MySQL
    position = 0
    for found in re.finditer(_SETTING, value):
        name, part = found[1], found[2] or found[3] or found[4] or ""
        if found.start() >= position and _names_a_secret(name) and _may_be_one(name, part):
            position = found.end() + len(part)
            yield from (part, unquote(part), part.replace("\\n", "\n"))
    without_hosts = re.sub(r"(://(?:[^\s/]*@)?)[^\s/?]*", r"\1", value)
    for word in re.split(r"""[\s,;:@&?"'{}\[\]]|=(?=[^=])|\\n""", without_hosts):
        pieces = word.split("/") if "://" in value else [] if _is_path(word) else [word]
        yield from filter(_is_random, pieces)


def _is_path(value: str) -> bool:
    return bool(re.fullmatch(r"((~|\.\.?)/|/([a-z]{3,}|Users)(/|$))[\w.@:~/ -]*", value))


def _stands_in(value: str) -> bool:
    return bool(re.fullmatch(_STAND_INS, value, re.IGNORECASE))


def _is_strong_password(value: str) -> bool:
    return len(value) >= 8 and all(re.search(kind, value) for kind in ("[A-Za-z]", "[0-9]", "[!#$%^&*?]"))


def _is_random(text: str) -> bool:
    """Whether it has a stretch that is no word, number or name such as claude-sonnet-4-5-20250929."""
    for run in re.findall(r"[A-Za-z0-9]{8,}", text):
        words = len(re.findall(_WORD, run))
        is_mixed = not (run.isalpha() or run.isdigit())
        if (is_mixed and (words >= 4 or len(run) >= 20)) or (len(run) >= 16 and len(run) < 3 * words):
            return True
        if len(run) >= 24 and words == 1:
            return True
    words = len(re.findall(_WORD, text))  # a key's own - and / may leave no long stretch
    is_chopped = re.fullmatch(r"(?=.*[a-z])(?=.*[A-Z])[\w+/-]{24,}=*", text) and len(text) < 3 * words
    return bool(is_chopped or re.search(_UUID, text, re.IGNORECASE))
