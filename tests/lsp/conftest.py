import pytest
from lsp.editor import Editor, capabilities


@pytest.fixture
async def start_editor(tmp_path):
    """Starts a session on an empty workspace, with the given initialization options."""
    editors = []

    async def start(client_capabilities=None, **options):
        root = tmp_path / "a project"
        root.mkdir(exist_ok=True)
        editors.append(Editor(root))
        await editors[-1].start(options, client_capabilities or capabilities())
        return editors[-1]

    yield start
    for editor in editors:
        await editor.stop()


@pytest.fixture
async def editor(start_editor):
    return await start_editor()
