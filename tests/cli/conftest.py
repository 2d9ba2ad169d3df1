from tests.workflows.conftest import project  # noqa: F401
