"""The scripts for GPUs. CI also runs the census itself."""

import importlib
import pkgutil

import numpy as np
import pytest

import benchmarks
from benchmarks.accelerator import agreement
from benchmarks.census import hlo

PROGRAM = """HloModule made_up

%copying (p: f32[8,4]) -> f32[8,4] {
  %p = f32[8,4]{1,0} parameter(0)
  ROOT %c = f32[8,4]{0,1} copy(%p)
}

%adding (p: f32[8]) -> f32[8] {
  %p = f32[8]{0} parameter(0)
  ROOT %sum = f32[8]{0} add(%p, %p)
}

%is_due (p: f32[8]) -> pred[] {
  %p = f32[8]{0} parameter(0)
  ROOT %test = pred[] fusion(%p), kind=kLoop, calls=%adding
}

%inner (p: f32[8]) -> f32[8] {
  %p = f32[8]{0} parameter(0)
  ROOT %moved = f32[8,4]{0,1} fusion(%p), kind=kLoop, calls=%copying
}

%outer (p: (f32[8], s32[])) -> f32[8] {
  %p = (f32[8]{0}, s32[]) parameter(0)
  %n = s32[] copy(%p)
  ROOT %w = f32[8]{0} while(%p), condition=%is_due, body=%inner
}

ENTRY %main (p: f32[8]) -> f32[8] {
  %p = f32[8]{0} parameter(0)
  %first = f32[8]{0} custom-call(%p), custom_call_target="cudnn"
  ROOT %w = (f32[8]{0}, s32[]) while(%p), condition=%is_due, body=%outer, KNOWN
}
""".replace("KNOWN", 'backend_config={"known_trip_count":{"n":"32"}}')


def test_the_census_counts_a_program_made_up_by_hand():
    assert hlo.count(PROGRAM) == (5, 1, 4 + 128, 32 + 4 + 128 + 2)
    assert hlo.count(PROGRAM, passes=32) == (3, 1, 4 + 128, 4 + 128 + 1)


def test_a_kernel_that_updates_in_place_writes_only_its_updates():
    in_place = (
        "%u = f32[1,4]{1,0} parameter(1)\n  ROOT %c = f32[8,4]{0,1} dynamic-update-slice(%p, %u)"
    )
    program = PROGRAM.replace("ROOT %c = f32[8,4]{0,1} copy(%p)", in_place)
    assert hlo.count(program, passes=32).written_bytes == 4 + 16 + 1


@pytest.mark.parametrize(("name", "size"), [("rules: go", 1), ("search: puct", 8), ("update", 1)])
def test_a_planted_difference_is_found(name, size):
    expected = np.ones((64, 5))
    planted = expected.copy()
    planted[:size, 0] = 0
    assert agreement.compare(name, expected, expected)["agrees"]
    assert not agreement.compare(name, planted, expected)["agrees"]


@pytest.mark.slow
def test_what_is_written_for_accelerators_agrees_with_the_cpus_own_paths():
    rows = list(agreement.check())
    assert len(rows) == 7 and [row for row in rows if row["difference"] > 1e-4] == []


def test_every_benchmark_can_be_imported():
    modules = [each.name for each in pkgutil.walk_packages(benchmarks.__path__, "benchmarks.")]
    assert len([importlib.import_module(name) for name in modules]) > 15
