"""Made-up keys, and the ways in which languages and config formats give one to a name."""

import base64
import random
import string
import uuid

STYLES = {
    "python": [
        '{UPPER} = "<>"',
        "{snake}='<>'",
        '{snake}: str = "<>"',
        '{snake}: Optional[str] = "<>"',
        'os.environ["{UPPER}"] = "<>"',
        'os.environ.setdefault("{UPPER}", "<>")',
        '{UPPER}            = "<>"',
        'key = os.getenv("{UPPER}", "<>")',
        'Client({snake}="<>", timeout=3)',
        '{{"{snake}": "<>"}}',
        'self._{snake} = b"<>"',
        '{UPPER} = (\n    "<>"\n)',
        '{snake} = SecretStr("<>")',
        '{UPPER} = """<>"""',
        'x = os.environ.get("{UPPER}") or "<>"',
        '{UPPER}: Final[str | None] = "<>"',
    ],
    "javascript": [
        "const {camel} = `<>`;",
        "let {camel}: string = '<>';",
        'process.env.{UPPER} = "<>";',
        "const k = process.env.{UPPER} || '<>';",
        'const k = process.env["{UPPER}"] ?? "<>";',
        "new Client({{ {camel}: '<>' }})",
        "private readonly {camel}?: string = '<>';",
        '<Map {camel}="<>" />',
        'localStorage.setItem("{camel}", "<>")',
        "export const {UPPER} =\n  '<>';",
        "headers.set('x-{kebab}', '<>')",
    ],
    "go": [
        '{camel} := "<>"',
        'const {Pascal} = "<>"',
        'var {camel} string = "<>"',
        "{camel} = `<>`",
        '\t{Pascal}:      "<>",',
        'os.Setenv("{UPPER}", "<>")',
        'var {camel} = []byte("<>")',
        'option.With{Pascal}("<>")',
    ],
    "java and kotlin": [
        'private static final String {UPPER} = "<>";',
        'config.set{Pascal}("<>");',
        '.{camel}("<>")',
        'props.put("{dotted}", "<>");',
        'val {camel}: String = "<>"',
        'String {camel} = new String("<>");',
    ],
    "c and c#": [
        '#define {UPPER} "<>"',
        'static const char {snake}[] = "<>";',
        'const char *{snake} = "<>";',
        'std::string {snake}("<>");',
        'public string {Pascal} {{ get; set; }} = "<>";',
        'var {camel} = @"<>";',
        'char {snake}[64] = "<>";',
        'Dim {camel} As String = "<>"',
    ],
    "other": [
        '{snake}: str = Field(default="<>")',
        'get(url, auth=("admin", "<>"))',
        'smtp.login("bot@example.com", "<>")',
        '<Map {camel}={{"<>"}} />',
        'mapOf("{snake}" to "<>")',
        'std::string {camel}{{"<>"}};',
        "my ${snake} = q{{<>}};",
        "local {snake} = [[<>]]",
        'ConvertTo-SecureString "<>" -AsPlainText',
        'gh secret set {UPPER} --body "<>"',
        "CREATE USER a IDENTIFIED BY '<>';",
        "{snake}: &shared <>",
        "requirepass <>",
        'req.SetBasicAuth("admin", "<>")',
        '{{"ParameterKey": "{Pascal}", "ParameterValue": "<>"}}',
        'field "String", "{UPPER}", "\\"<>\\""',
    ],
    "rust": [
        'const {UPPER}: &str = "<>";',
        'static {UPPER}: &\'static str = "<>";',
        'let {snake} = String::from("<>");',
        '{snake}: "<>".to_string(),',
        'let {snake} = r#"<>"#;',
        '{snake}: Some("<>".into()),',
    ],
    "php": [
        "define('{UPPER}', '<>');",
        "${camel} = '<>';",
        "'{snake}'    => '<>',",
        "env('{UPPER}', '<>')",
        "$config['{snake}'] = \"<>\";",
        "private const {UPPER} = '<>';",
        "putenv('{UPPER}=<>');",
    ],
    "ruby": [
        "ENV['{UPPER}'] = '<>'",
        "{snake}: '<>'",
        ":{snake} => '<>'",
        "ENV['{UPPER}'] ||= '<>'",
        'config.{snake} = "<>"',
        "ENV.fetch('{UPPER}', '<>')",
        "set :{snake}, '<>'",
    ],
    "shell": [
        "export {UPPER}=<>",
        "{UPPER}='<>' ./run",
        "tool --{kebab} <> run",
        "tool --{kebab}=<>",
        "set -x {UPPER} <>",
        '$env:{UPPER} = "<>"',
        "ENV {UPPER} <>",
        "docker run -e {UPPER}=<> app",
        "{UPPER} ?= <>",
        "{UPPER} := <>",
        'curl -H "X-{Header}: <>" localhost',
        'setx {UPPER} "<>"',
    ],
    "config": [
        "{snake}: <>",
        '{snake}:   "<>"  # rotate',
        "{camel}: >-\n  <>",
        "- name: {UPPER}\n  value: <>",
        "- {UPPER}=<>",
        '"{camel}" : "<>",',
        '{{\\"{snake}\\": \\"<>\\"}}',
        "{snake} = <>",
        "app.{dotted}=<>",
        '{snake}       = "<>"',
        "<{camel}><></{camel}>",
        '<add key="{Pascal}" value="<>" />',
        "<key>{Pascal}</key>\n<string><></string>",
        'variable "{snake}" {{\n  default = "<>"\n}}',
        "| {snake} | <> |",
        "**{Header}**: `<>`",
        '{snake} <- "<>"',
    ],
}
NAMES = [
    *("api key", "secret key", "access token", "client secret", "password", "auth token", "db password"),
    *(
        "stripe api key",
        "secret",
        "token",
        "aws secret access key",
        "private key",
        "api key prod",
        "secret key base",
    ),
]
ALPHANUMERIC = string.ascii_letters + string.digits


def key(dice):
    def drawn(letters, lengths):
        return "".join(dice.choices(letters, k=dice.choice(lengths)))

    return dice.choice(
        [
            drawn(ALPHANUMERIC, [16, 20, 24, 32, 40, 64]),
            drawn(ALPHANUMERIC + "_-", [32, 43]),
            drawn("0123456789abcdef", [32, 40, 64]),
            drawn(string.ascii_lowercase + string.digits, [24, 32]),
            drawn(string.ascii_uppercase + string.digits, [20, 32]),
            drawn(ALPHANUMERIC + "!#%*@^", [20, 32]),
            base64.b64encode(dice.randbytes(dice.choice([30, 32]))).decode(),
            str(uuid.UUID(int=dice.getrandbits(128), version=4)),
        ]
    )


def assignments(seed, each):
    """The family, the line and its key, `each` times for every style."""
    dice = random.Random(seed)
    for family, styles in STYLES.items():
        for style in styles * each:
            words, drawn = dice.choice(NAMES).split(), key(dice)
            spellings = {
                "snake": "_".join(words),
                "UPPER": "_".join(words).upper(),
                "kebab": "-".join(words),
                "dotted": ".".join(words),
                "Header": "-".join(words).title(),
                "Pascal": "".join(map(str.title, words)),
                "camel": words[0] + "".join(map(str.title, words[1:])),
            }
            yield family, style.format(**spellings).replace("<>", drawn, 1), drawn


def leaks(drawn, text):
    """Whether any six characters of a key still stand together."""
    return any(drawn[at : at + 6] in text for at in range(len(drawn) - 5))
