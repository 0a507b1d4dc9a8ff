import multiprocessing

import pytest

from wattlens_trainer.tune.forking import within


def test_work_that_no_python_handler_could_stop_is_left_out():
    assert within(1, lambda count: sum(range(count)), [10**15, 4]) == {4: 6}
    assert not multiprocessing.active_children()


def test_an_error_is_not_taken_for_slowness():
    with pytest.raises(ZeroDivisionError):
        within(0, lambda by: 1 / by, [1, 0])
