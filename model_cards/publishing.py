"""Publish the suite on the Hugging Face Hub: one commit for each repository."""

import glob
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from huggingface_hub import HfApi, RepoFile, get_token
from huggingface_hub.errors import HFValidationError, RepositoryNotFoundError
from huggingface_hub.utils import validate_repo_id

from swaylens.loading.bundled import list_bundled_models
from swaylens.loading.checkpoints import load_checkpoint
from swaylens.remote.errors import SwaylensError

from .space_files import write_space_files
from .suite import GENRE, build_route_config
from .writer import render_card, save_with_card, write_license

_COMMIT_MESSAGE = "Publish with swaylens"


@dataclass(frozen=True, kw_only=True)
class Publisher:
    namespace: str
    prefix: str = "swaylens"
    public: bool = False
    dry_run: bool = False

    def publish(self, models_by_route: dict[str, str], *, include_space: bool = True) -> Iterator[dict[str, Any]]:
        """Push the model of each route (a language code or `genre`), then the Space. Yield one report per repository.

        This is idempotent: unchanged files are not uploaded again.
        """
        repo_ids = {route: f"{self.namespace}/{self.prefix}-{route}" for route in models_by_route}
        # The Space requires at least one technique model.
        space_id = f"{self.namespace}/{self.prefix}" if include_space and models_by_route.keys() - {GENRE} else None
        for repo_id in repo_ids.values():
            self._validate_repository(repo_id, "model")
        if space_id:
            self._validate_repository(space_id, "space")
        for model, routes in groupby(
            sorted(models_by_route, key=models_by_route.__getitem__), key=models_by_route.__getitem__
        ):
            detector = load_checkpoint(model, device="cpu")
            with TemporaryDirectory() as directory:
                # Routes with the same model differ only in config and card.
                save_with_card(detector, Path(directory), name=model)
                for route in routes:
                    if route == GENRE and not detector.config.is_document_classifier:
                        raise SwaylensError(f"{model} is not a genre model")
                    config = build_route_config(detector.config, route)
                    config.to_json_file(Path(directory, "config.json"))
                    Path(directory, "README.md").write_text(render_card(config, name=repo_ids[route]), "utf-8")
                    yield self._upload_directory(Path(directory), repo_ids[route], "model")
        if space_id:
            with TemporaryDirectory() as directory:
                arithmetic = "int8" if set(models_by_route.values()) <= set(list_bundled_models()) else "auto"
                write_space_files(
                    Path(directory), _build_space_routes(models_by_route, repo_ids), arithmetic=arithmetic
                )
                write_license(Path(directory))
                yield self._upload_directory(Path(directory), space_id, "space")

    def _validate_repository(self, repo_id: str, repo_type: str) -> None:
        """Check the name, the token and the visibility before the first upload."""
        try:
            validate_repo_id(repo_id)
        except HFValidationError as error:
            raise SwaylensError(f"{repo_id!r} is not a valid repository name") from error
        if self.dry_run:
            return
        if not get_token():
            raise SwaylensError("no Hugging Face token: run `hf auth login`, or set HF_TOKEN to a write token")
        try:
            is_private = HfApi().repo_info(repo_id, repo_type=repo_type).private
        except RepositoryNotFoundError:
            return
        except Exception as error:
            raise _build_publish_error(repo_id, error) from None
        if not is_private and not self.public:
            raise SwaylensError(f"{repo_id} exists and is public; add --public to publish there")

    def _upload_directory(self, directory: Path, repo_id: str, repo_type: str) -> dict[str, Any]:
        paths = [path for path in directory.rglob("*") if path.is_file()]
        report = {
            "repository": repo_id,
            "type": repo_type,
            "files": len(paths),
            "bytes": sum(path.stat().st_size for path in paths),
        }
        if self.dry_run:
            return {**report, "private": not self.public, "commit": None}
        api = HfApi()
        try:
            space_sdk = "gradio" if repo_type == "space" else None
            api.create_repo(repo_id, repo_type=repo_type, private=not self.public, exist_ok=True, space_sdk=space_sdk)
            commit = api.upload_folder(
                folder_path=directory,
                repo_id=repo_id,
                repo_type=repo_type,
                commit_message=_COMMIT_MESSAGE,
                delete_patterns=[glob.escape(path) for path in _list_stale_paths(directory, repo_id, repo_type)]
                or None,
            )
            private = api.repo_info(repo_id, repo_type=repo_type).private
        except Exception as error:  # The client raises its own errors, its HTTP library's and ValueError.
            raise _build_publish_error(repo_id, error) from None
        return {**report, "private": private, "commit": commit.oid}


def _list_stale_paths(directory: Path, repo_id: str, repo_type: str) -> list[str]:
    """The repository's files that a push last wrote and that `directory` lacks. Files that others wrote are kept."""
    return [
        entry.path
        for entry in HfApi().list_repo_tree(repo_id, repo_type=repo_type, recursive=True, expand=True)
        if isinstance(entry, RepoFile)
        and entry.last_commit
        and entry.last_commit.title == _COMMIT_MESSAGE
        and entry.path != ".gitattributes"  # The Hub adds the patterns of large files to it in the same commit.
        and not (directory / entry.path).exists()
    ]


def _build_space_routes(models_by_route: dict[str, str], repo_ids: dict[str, str]) -> dict[str, str]:
    """Add the fallback route "other", for unidentified and unlisted languages, if a model is multilingual."""
    languages = [route for route in models_by_route if route != GENRE]
    multilingual_routes = [
        language
        for language in languages
        if sum(models_by_route[language] == models_by_route[other] for other in languages) > 1
    ]
    return {**repo_ids, **({"other": repo_ids[multilingual_routes[0]]} if multilingual_routes else {})}


def _build_publish_error(repo_id: str, error: Exception) -> SwaylensError:
    status_code = getattr(getattr(error, "response", None), "status_code", None)
    reason = getattr(error, "server_message", None) or str(error).strip().partition("\n")[0]
    if status_code in (401, 403):
        reason = f"the token is not valid or has no write access ({status_code}: {reason})"
    elif status_code == 402:
        reason = (
            f"the Hub requires a paid plan for this repository (402: {reason}). The repositories before it are "
            "published; upgrade the account or, if it is the Space, add --no-space and run `swaylens demo` locally"
        )
    return SwaylensError(f"cannot publish {repo_id}: {reason}".replace(get_token() or "\0", "***"))
