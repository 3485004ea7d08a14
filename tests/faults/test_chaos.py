import pytest

from bench import chaos

PROGRAMS = ("CLI prompts", "tool server calls", "Manager's changes")


@pytest.mark.xdist_group("chaos")
@pytest.mark.timeout(240)
def test_a_short_chaos_run_breaks_no_invariant(tmp_path):
    report = chaos.run(tmp_path, runs=60, seed=1, rounds=1, longest_freeze=1)

    assert set(report.faults) == set(chaos.FAULTS)
    assert report.outcomes["completed"] > 20 and report.outcomes["cancelled"] > 0
    assert all(report.programs[f"{work} done"] for work in PROGRAMS)
    assert {name: found for name, found in report.broken.items() if found} == {}
