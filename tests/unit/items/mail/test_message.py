import pytest

from leaklens.corpus.mail.message import parse_message

HEAD = b"From: ann@example.org\r\nSubject: hello\r\n"


@pytest.mark.parametrize(
    ("rest", "body"),
    [
        (
            b"Content-Transfer-Encoding: quoted-printable\r\n\r\nbo@exam=\r\nple.org",
            "bo@example.org",
        ),
        (b"Content-Transfer-Encoding: base64\r\n\r\nYQ0KYg==", "a\nb"),
        (b"Content-Type: text/plain; charset=us-ascii\r\n\r\nRen\xe9e\x92s", "Renée’s"),
        (b"Content-Type: text/plain; charset=iso-8859-1\r\n\r\nRen\xc3\xa9e", "Renée"),
        (b"Content-Type: text/plain; charset=utf-8\r\n\r\nRen\xe9e", "Renée"),
        (b"Content-Type: text/plain; charset=nonsense\r\n\r\nRen\xe9e", "Renée"),
        (b"Content-Type: text/plain; charset=koi8-r\r\n\r\n\xc4\xc1", "да"),
        (b"Content-Type: text/html\r\n\r\n<style>p{}</style><p>a &amp;\r\nb<br>c", "a & b\nc"),
        (b"Content-Type: multipart/mixed; boundary=x\r\n\r\nno boundary", "no boundary"),
        (
            b"Content-Type: multipart/mixed; boundary=x\r\n\r\n--x\r\n\r\nplain\r\n"
            b"--x\r\nContent-Type: text/html\r\n\r\n<p>page\r\n"
            b"--x\r\nContent-Disposition: attachment\r\n\r\nattached\r\n--x--",
            "plain",
        ),
        (b"Content-Type: text/html\r\n\r\n<tr><td>a</td><td>b<!-- > x --><p>c<b>d</b>", "a b\ncd"),
        (
            b"Content-Type: text/html\r\n\r\n<head><title>t</title><body>A <a@example.org>",
            "A <a@example.org>",
        ),
        (
            b"Content-Type: multipart/alternative; boundary=x\r\n\r\n--x\r\n\r\nNo HTML?\r\n"
            b"--x\r\nContent-Type: text/html\r\n\r\nWrite to Bo at bo@example.org\r\n--x--",
            "No HTML?\nWrite to Bo at bo@example.org",
        ),
        (b"no blank line came first", "no blank line came first"),
    ],
)
def test_bodies(rest, body):
    assert parse_message(HEAD + rest).body == body


def test_a_malformed_header_line_hides_no_later_header():
    message = parse_message(HEAD + b"goes on here\r\nX-From: =?utf-8?q?Zo=C3=AB?= Lee\r\n\r\nText")
    assert message.headers["subject"] == "hello goes on here"
    assert message.headers["x-from"] == "Zoë Lee"
    assert message.body == "Text"
