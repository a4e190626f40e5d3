"""Files from the model hub. No other module reaches it."""

import logging
import os
import time
from collections.abc import Callable
from pathlib import Path

import huggingface_hub as hub
from huggingface_hub import errors as hub_errors
from huggingface_hub.utils.tqdm import disable_progress_bars

from leaklens.base import InputError
from leaklens.config.model_folders import fetched_folder

log = logging.getLogger(__name__)

RATE_LIMIT_ATTEMPTS = 6
_TIMEOUT_SECONDS = 30

Choose = Callable[[list[str]], list[str]]
"""From the names of a model's files to those that are wanted."""


class _Interrupted(Exception):
    """The hub answered but the files did not arrive, so the cache must not stand in for them."""


def snapshot(name: str, revision: str | None, choose: Choose) -> Path:
    """Download a model's chosen files, and return its cached folder, named after the commit."""
    try:
        return _patiently(name, lambda: _download(name, revision, choose))
    except hub_errors.GatedRepoError:
        raise InputError(
            f"{name} is gated. Accept its terms on the hub, then run `hf auth login`."
        ) from None
    except (hub_errors.RepositoryNotFoundError, hub_errors.HFValidationError):
        raise InputError(
            f"{name} is neither a folder nor a model on the hub. Check its spelling; for a "
            "private model, run `hf auth login`."
        ) from None
    except hub_errors.RevisionNotFoundError:
        raise InputError(f"{name} has no revision {revision!r}. Check `revision`.") from None
    except _Interrupted as error:
        raise InputError(
            f"The download of {name} failed ({error}). Check the network, and that HF_HOME can be "
            "written to and has room. Then run again."
        ) from None
    except InputError:
        raise
    except Exception as error:  # The hub's client and its HTTP library share no base class.
        cached = fetched_folder(name, revision)
        if cached is None:
            raise InputError(
                f"{name} is no folder, is not in the hub's cache, and could not be downloaded "
                f"({type(error).__name__}). Check the name, and run the `prefetch` target on a "
                "host with a network, or give the path of a folder."
            ) from None
        log.info(f"The hub is out of reach ({type(error).__name__}); using the cached {name}.")
        return cached


def _patiently(name: str, fetch: Callable[[], Path]) -> Path:
    """Call `fetch`, and wait and try again while the hub limits this host's requests.

    The hub's client waits out a rate limit on files, but not on a model's listing.
    """
    attempt = 0
    while True:
        attempt += 1
        try:
            return fetch()
        except Exception as error:
            if (refusal := _rate_limit_behind(error)) is None:
                raise
        from leaklens.base import downloads  # Brings requests.

        pause = downloads.asked_pause(refusal.response.headers)
        pause = downloads.FIRST_PAUSE_SECONDS * 2**attempt if pause is None else pause
        if attempt == RATE_LIMIT_ATTEMPTS or pause > downloads.LONGEST_PAUSE_SECONDS:
            raise InputError(
                f"The hub limits this host's requests (429), so {name} was not fetched. Run `hf "
                "auth login` for a higher limit, or try later. If the model is in the hub's "
                "cache, set HF_HUB_OFFLINE=1."
            )
        log.info(f"The hub limits this host's requests (429); trying again in {pause:.0f} s.")
        time.sleep(pause)


def _rate_limit_behind(error: BaseException | None) -> hub_errors.HfHubHTTPError | None:
    while error is not None:
        if isinstance(error, hub_errors.HfHubHTTPError) and error.response.status_code == 429:
            return error
        error = error.__cause__
    return None


def _download(name: str, revision: str | None, choose: Choose) -> Path:
    info = hub.model_info(name, revision=revision, timeout=_TIMEOUT_SECONDS)
    wanted = choose([file.rfilename for file in info.siblings or []])
    cached = fetched_folder(name, info.sha)
    if cached is not None:
        missing = [file for file in wanted if not (cached / file).is_file()]
        if not os.access(cached, os.W_OK):
            # It adds end tokens at most, and a read-only cache may have been filled without it.
            if missing in ([], ["generation_config.json"]):
                return cached
        elif not missing and cached == fetched_folder(name, revision):
            return cached
    log.info(f"Downloading {len(wanted)} files of {name}.")
    disable_progress_bars()  # They would be drawn into the run's own display.
    try:
        folder = Path(hub.snapshot_download(name, revision=revision, allow_patterns=wanted))
    except hub_errors.GatedRepoError:
        raise
    except Exception as error:
        # Not the message, which may hold a signed address.
        raise _Interrupted(getattr(error, "strerror", None) or type(error).__name__) from error
    # When the hub refuses it, the client gives what the cache holds, without a word.
    if missing := [file for file in wanted if not (folder / file).is_file()]:
        raise _Interrupted(f"{missing[0]} did not arrive")
    return folder
