"""What a report or an export shows of the paths in a config."""

import pytest

from numlens.paths import without_private_folders


@pytest.mark.parametrize(
    "folder", ["/home/ana", "/Client Work/ana", "/", "~ana/private", "~/private", "../private"]
)
def test_a_path_outside_the_working_folder_keeps_only_its_name(folder):
    path = f"{folder}/people.csv"
    config = {"data": {"fit": path}, "sha256": {path: "00"}, "sweep": {"data.test": [path]}}
    assert without_private_folders(config) == {
        "data": {"fit": "people.csv"},
        "sha256": {"people.csv": "00"},
        "sweep": {"data.test": ["people.csv"]},
    }


def test_words_for_a_model_stay_whole_even_if_they_begin_as_a_path_does():
    config = {
        "distraction": {"system": "/no_think Answer in km/h.", "prompts": "data/cars.csv"},
        "sweep": {"distraction.system": ["/think/briefly"]},
        "attribute_catalog": {"speed": {"question": "/no_think How many km/h does {entity} do?"}},
        "distractor_catalog": {"log": {"text": ["/var/log/app says {number}"]}},
    }
    assert without_private_folders(config) == config
