import ast

import pytest

from codescan.guard.prose import blank_prose


@pytest.mark.parametrize(
    "code",
    [
        "x = 1  # PROSE",
        "print('PROSE')",
        "final_answer(answer='''a\nPROSE''')",
        "print(f'PROSE {x} PROSE', 'a' 'PROSE' + y, sep='PROSE')",
        "print('PROSE {}'.format(x), 'PROSE %s' % x)",
        "final_answer({'next': ['PROSE'] if ok else 'PROSE'})",
        "text = 'PROSE'\ntext += 'PROSE'\nshown = f'{text}!'\nfinal_answer(shown)",
    ],
)
def test_prose_is_blanked(code):
    blanked = blank_prose(code)
    assert "PROSE" not in blanked
    assert len(ast.parse(blanked).body) == len(ast.parse(code).body)


@pytest.mark.parametrize(
    "code",
    [
        "run('KEPT')",
        "print(run('KEPT'))",
        "print(f'{run(\"KEPT\")}')",
        "print('KEPT', file=script)",
        "print('KEPT', **options)",
        "print = run\nprint('KEPT')",
        "from os import system as print\nprint('KEPT')",
        "log.print('KEPT')",
        "text = 'KEPT'",
        "text = 'KEPT'\nprint(text)\nrun(text)",
        "a = b = 'KEPT'\nprint(a)\nrun(b)",
        "job.text = 'KEPT'\nprint(job.text)",
        "print((text := 'KEPT'))",
        "print(runner.format('KEPT'))",
        "print('KEPT'",
    ],
)
def test_text_that_goes_anywhere_else_is_kept(code):
    assert blank_prose(code) == code
