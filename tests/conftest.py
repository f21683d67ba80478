from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", max_examples=40, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def shared():
    """Public data that is kept beside the checkout."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public data is not beside this checkout")
    return folder


@pytest.fixture(scope="session")
def survey():
    from samples import small_survey

    return small_survey()


@pytest.fixture(scope="session")
def survey_files(survey, tmp_path_factory):
    from samples import write_survey

    return write_survey(survey, tmp_path_factory.mktemp("survey"))
