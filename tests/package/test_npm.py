"""npm builds and installs the package from a git URL. tests/js/package.test.js tries the tarball."""

import os
import shutil
import subprocess

import pytest

# npm's own child, which installs the build's tools, reads these too. `npm ci` has left those in the cache.
SETTINGS = {"npm_config_prefer_offline": "true", "npm_config_audit": "false", "npm_config_fund": "false"}


@pytest.mark.long
def test_from_a_git_url(repository, tmp_path):
    def run(*command):
        return subprocess.check_output(command, cwd=tmp_path, env=os.environ | SETTINGS, text=True)

    shutil.copytree(repository / "tests/compat/v1", tmp_path, dirs_exist_ok=True)
    (tmp_path / "package.json").write_text('{"type": "module"}')
    run("npm", "install", f"git+{repository.as_uri()}")
    assert "valid plan" in run("node_modules/.bin/anyshape-plan", "check", "files/model.plan.json")
    run("node", "--test", "client.test.js")
    assert (tmp_path / "node_modules/anyshape/js/dist/web/index.html").exists()
