import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

pytest_plugins = ["palace_core.testing"]

settings.register_profile("seeded", derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def sample_data():
    """The folder of real exports and corpora, which the project does not ship."""
    folder = os.environ.get("PALACE_TEST_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("set PALACE_TEST_DATA to the folder of sample data")
    return Path(folder)
