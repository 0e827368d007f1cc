import shutil
import subprocess
from pathlib import Path

import pytest

NAMES = ["NA", "a_b & 50%", "<b>", "=1+1", "$x^2$|\\", "_'a", "λ=0.1", "[x]", '"q"--#~{']


@pytest.fixture
def typeset(need, invent):
    """Compile a body in an article with booktabs alone, and give the log."""
    need(shutil.which("pdflatex"), "needs pdflatex")

    def run(body, options="twocolumn"):
        head = rf"\documentclass[{options}]{{article}}\usepackage{{booktabs}}\begin{{document}}"
        Path("t.tex").write_text(head + body + r"\end{document}", encoding="utf-8")
        command = ["pdflatex", "-halt-on-error", "t.tex"]
        done = subprocess.run(command, capture_output=True, timeout=120)
        log = done.stdout.decode(errors="replace")
        assert done.returncode == 0, log[-1500:]
        return log

    return run


def test_tables_fit_two_columns(typeset, invent, lsgc, root):
    reference = root / "results/reference"
    invent("odd", dict.fromkeys(NAMES, 1), "50%_#")
    invent("wide", {f"METHOD WM {number}": number * 3.3 for number in range(30)})
    coil20, digit = reference / "coil20", reference / "digit"
    commands = [
        ["table", coil20, "results", "--std"],
        ["table", coil20, reference / "digit-clustering", "--paper"],
        ["table", coil20, "--std", "--columns=LLC,LSGC+LLC,RSC", "--metric=error,seconds"],
        ["table", coil20, digit, "--across=dataset,setting", "--mean", "--std"],
        ["table", "results/odd", "--across=dataset,method"],
        ["compare", coil20, digit, "--against=RSC", "--setting=5"],
    ]
    body = "".join(lsgc(*command, "--format=latex").stdout for command in commands)
    assert "Overfull" not in typeset(body) and r"\begin{table}" in body
    assert all(body.count(f"METHOD WM {number} ") == 1 for number in range(30))
    assert r"\caption{Error (\%) on coil20, mean of 20 seeds.}" in body


def test_a_table_fits_the_width_that_it_is_given(typeset, lsgc, root):
    command = ["table", root / "results/reference/coil20", "--std", "--format=latex"]
    assert "Overfull" in typeset(lsgc(*command).stdout, "onecolumn")
    assert "Overfull" not in typeset(lsgc(*command, "--width=345").stdout, "onecolumn")


def test_only_a_form_that_the_user_gives_is_latex(invent, lsgc):
    invent("one", {"k_1": 1.234, "k_10": 2, "$z$": 3})
    options = ["--caption", "50% for k_1, k_10 (CITE)", "--label=tab:k", "--digits=1"]
    options += ["--latex", "k_1", "$k_1$", "--latex", "CITE", r"\cite{a}"]
    output = lsgc("table", "results", "--format=latex", *options).stdout
    assert r"\caption{50\% for $k_1$, k\_10 (\cite{a}).}" in output
    assert r"$k_1$ & k\_10 & \$z\$ \\" in output
    assert r"\label{tab:k}" in output and r"\textbf{1.2} & 2.0" in output


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--format=latex", "--label=a}b"], "--label takes"),
        (["--format=latex", "--latex", "Mime", "x"], "did you mean 'Mine'"),
        (["--label=a"], "need --format latex"),
        (["--metric=error,seconds", "--caption=x"], "for one table"),
    ],
)
def test_options_that_cannot_apply_are_refused(invent, lsgc, options, message):
    invent("one", {"Mine": 1})
    assert message in lsgc("table", "results", *options, status=2).stderr
