from swaylens.model_cards.writer import write_license


def test_license_is_found_when_egg_info_precedes_the_installed_metadata(tmp_path, monkeypatch):
    (tmp_path / "swaylens.egg-info").mkdir()
    (tmp_path / "swaylens.egg-info/PKG-INFO").write_text("Name: swaylens\nVersion: 0\n")
    monkeypatch.syspath_prepend(tmp_path)
    write_license(tmp_path)
    assert "Apache License" in (tmp_path / "LICENSE").read_text()
