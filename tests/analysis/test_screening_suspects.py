import numpy as np
import pytest
from factories import simulate

from irt_rg.analysis.screening import screen
from irt_rg.analysis.screening_suspects import find_suspects


def reverse_key(data):
    data.scores[:, 3] = 1 - data.scores[:, 3]


def cap_times(data):
    np.minimum(data.seconds[:, 0], 40, out=data.seconds[:, 0])


def copy_person(data):
    data.seconds[5] = data.seconds[9]


def copy_item(data):
    data.scores[:, 1] = data.scores[:, 0]


def repeat_time(data):
    data.seconds[:, 1] = data.seconds[:, 0]


def fast_and_right(data):
    data.scores[:, :6][data.seconds[:, :6] < 3] = 1


def suspects(damage=None):
    data = simulate(1500).model.data
    if damage:
        damage(data)
    return find_suspects(data, screen(data))


def test_data_from_the_model_are_not_suspect():
    assert suspects() == []


@pytest.mark.parametrize(
    ("damage", "finding"),
    [
        (reverse_key, "Abler persons do worse on 'i04'"),
        (cap_times, "a time limit"),
        (copy_person, "The persons '6', '10' have the very times"),
        (copy_item, "'i01', 'i02' have the same scores"),
        (repeat_time, "The times of 'i02' repeat"),
        (fast_and_right, "many fast answers are not guesses"),
    ],
)
def test_damage_is_found(damage, finding):
    assert finding in "\n".join(suspects(damage))
