"""Finds the words that announce a credential, in names of settings and in the common languages."""

import re
from collections.abc import Iterator
from enum import Enum, auto
from itertools import groupby
from typing import NamedTuple

# How many characters from its label a value is looked for.
REACH = 300
_LAST_LATIN = "\u024f"


class Announces(Enum):
    PASSWORD = auto()
    KEY = auto()
    # "Key" alone is more often a dictionary's or a cache's.
    ANY_KEY = auto()
    # A password may follow the name of the account.
    ACCOUNT = auto()


_WORDS = {
    Announces.PASSWORD: (
        "password, passwd, passphrase, pass phrase, passcode, pwd, pw, psk, pin, pass, storepass, keypass, dbpass, "
        "bindpw, rootpw, backup code, recovery code, access code, "
        "identified by, passwort, kennwort, mot de passe, mdp, contraseña, contrasena, clave, senha, palavra-passe, "
        "wachtwoord, hasło, haslo, heslo, lösenord, lösenordet, passord, passordet, adgangskode, salasana, jelszó, "
        "şifre, şifresi, parola, mật khẩu, kata sandi, пароль, пароля, паролем, κωδικός, "
        "密码, 密碼, 口令, パスワード, 暗証番号, 비밀번호, 비번, 암호, "
        "पासवर्ड, كلمة المرور, كلمة السر, رمز عبور, סיסמה, รหัสผ่าน"
    ),
    Announces.KEY: (
        "secret, token, credential, authorization, bearer, apikey, secretkey, accesskey, pat, key-data, "
        "geheimnis, jeton, secreto, segredo, токен, секрет, 密钥, 秘钥, 密鑰, 金鑰, 令牌, トークン, シークレット, 토큰"
    ),
    Announces.ANY_KEY: (
        "key, sig, signature, schlüssel, clé, llave, chave, chiave, sleutel, klucz, "
        "nyckel, anahtar, anahtarı, ключ, キー, 키"
    ),
    Announces.ACCOUNT: (
        "login, log in, logged in, logon, sign in, signin, creds, auth, authenticate, user, username, account, "
        "admin, root, u:, zugang, zugangsdaten, benutzer, anmelden, identifiant, utilisateur, usuario, usuário, "
        "credenciales, utente, логин, 账号, 帐号, 账户, 用户名, 登录, ログイン, 계정"
    ),
}
_ANNOUNCES = {word: kind for kind, words in _WORDS.items() for word in words.split(", ")}
# Grouped by their first letter, the words are searched for several times faster.
_BY_INITIAL = groupby(sorted(_ANNOUNCES, key=lambda word: (word[0], -len(word))), lambda word: word[0])
_WORD = re.compile("|".join(f"{first}(?:{'|'.join(re.escape(w[1:]) for w in words)})" for first, words in _BY_INITIAL))
_REST_OF_NAME = re.compile(r"s?(?![a-z])(?P<suffix>(?:[_-]?[A-Za-z0-9]){0,30}+)(?![_-]?[A-Za-z0-9])")
_SECRET_KIND_OF_KEY = re.compile(
    r"(?:api|access|secret|private|account|signing|encryption|master|licen[sc]e|auth|client|app|subscription|deploy)"
    r"[_ .-]?$"
)
_PUBLIC_KIND = re.compile(
    r"(?:cache|public|publishable|pub|primary|foreign|sort|partition|idempotency|host|gpg|page|next|object|s3)[_ .-]?$"
)
_WITHIN_BASE64 = re.compile(r"(?=[A-Za-z\d+/]{24})(?=.*\d).*[A-Z]")
_ABOUT_IT = re.compile(r"(?i)[_-]?(?:id|name|path|file|dir|url|uri|hash|sha|type|count|length|env|ref|arn)s?(?![a-z])")


class SecretLabel(NamedTuple):
    announces: Announces
    word: str
    name: str  # As written, from the word to the end of the name that holds it.
    suffix: str  # `_PROD` in `API_KEY_PROD`.
    start: int
    end: int
    line_before: str


def labels(text: str) -> Iterator[SecretLabel]:
    # Only this letter grows when it is lowered, which would shift every position after it.
    for match in _WORD.finditer(text.replace("İ", "I").lower()):
        word, (start, end), suffix = match[0], match.span(), ""
        if word[-1] <= _LAST_LATIN:
            rest = _REST_OF_NAME.match(text, end)
            if not rest or _ABOUT_IT.match(rest["suffix"]) or (len(word) <= 4 and not _starts_word(text, start)):
                continue
            end, suffix = rest.end(), rest["suffix"]
        line_before = text[max(0, start - REACH) : start].rpartition("\n")[2]
        if start >= 24 and _WITHIN_BASE64.match(text, start - 24, start):
            continue
        if announces := _announces(word, name := text[start:end], line_before):
            yield SecretLabel(announces, word, name, suffix, start, end, line_before)


def _announces(word: str, name: str, line_before: str) -> Announces | None:
    announces = _ANNOUNCES[word]
    if announces in (Announces.PASSWORD, Announces.ACCOUNT):
        return announces
    before = line_before[-14:].lower()
    # Tokens are mostly counted.
    if _PUBLIC_KIND.search(before) or name.startswith(("tokens", "Tokens")):
        return None
    return Announces.KEY if _SECRET_KIND_OF_KEY.search(before) else announces


def _starts_word(text: str, at: int) -> bool:
    """Whether a word starts here, perhaps in camel case, after `\\n`, or after another script."""
    before = text[at - 1 : at]
    hump = text[at].isupper() and before.islower()
    return not before.isalpha() or hump or before > _LAST_LATIN or text[at - 2 : at] == "\\n"
