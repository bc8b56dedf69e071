"""Text from file names, requests and other programs, made fit to send or show."""


def valid_text(text: str) -> str:
    """Escape what JSON can't hold: the lone surrogates that stand for a file name that isn't UTF-8."""
    return text.encode(errors="backslashreplace").decode()


def printable(text: str) -> str:
    """Replace control characters, so that file names and a server's words can't steer a terminal."""
    return "".join(character if character.isprintable() else "?" for character in text)
