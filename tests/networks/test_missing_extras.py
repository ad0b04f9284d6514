"""Without a file's framework, the message says what to install."""

import sys

import pytest

from neura.tools import compiler


@pytest.mark.parametrize(("file", "extra"), [("net.pt2", "torch"), ("net.onnx", "onnx")])
def test_the_message_names_the_file_and_the_extra(file, extra, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, extra, None)
    assert compiler.main([file]) == 1
    message = capsys.readouterr().err
    assert message.startswith(f"{file}: error") and f'pip install ".[{extra}]"' in message


def test_the_help_names_the_files_of_networks(capsys):
    with pytest.raises(SystemExit):
        compiler.main(["--help"])
    text = capsys.readouterr().out
    assert ".pt2" in text and ".onnx" in text
