"""From mentions to co-occurrences, in time that is linear in both.

Each pair is listed under that one of its labels which is in fewer pairs. So a mention of an
object with thousands of subjects costs nothing; its subjects' mentions look it up.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from leaklens.counting.kernels.compiling import Array, inlined, kernel
from leaklens.counting.kernels.mentions import END, LABEL, START
from leaklens.counting.kernels.trie import NONE

EVENTS_AT_A_TIME = 2**16

_PARTNER, _PAIR, _PARTNER_IS_OBJECT = range(3)


class Partners(NamedTuple):
    """For each label, links to the pairs that are listed under it."""

    bounds: Array
    """Label i has the links from `bounds[i]` to `bounds[i + 1]`, sorted by partner."""
    links: Array


class Events(NamedTuple):
    """Co-occurrences: the pair, and which rows of the mentions are its subject and object."""

    pair: Array
    subject: Array
    object: Array


def build_partners(subjects: Array, objects: Array, labels: int) -> Partners:
    """List each pair under one of its labels. Pair i is (subjects[i], objects[i])."""
    degree = np.bincount(np.concatenate([subjects, objects]), minlength=labels)
    under_subject = degree[subjects] <= degree[objects]
    owner = np.where(under_subject, subjects, objects)
    partner = np.where(under_subject, objects, subjects)
    order = np.lexsort((partner, owner))
    links = np.column_stack([partner[order], order, under_subject[order]]).astype(np.int32)
    return Partners(np.searchsorted(owner[order], np.arange(labels + 1)).astype(np.int32), links)


def co_occurrences(
    partners: Partners, located: Array, longest: int, max_distance: int
) -> Iterator[Events]:
    """All that lies within `max_distance` by either kind of distance, in bounded pieces."""
    latest = np.full(len(partners.bounds), NONE, np.int32)
    earlier = np.empty(len(located), np.int32)
    done, linked, room = 0, 0, EVENTS_AT_A_TIME
    while done < len(located):
        events = np.empty((3, room), np.int64)
        count, reached, linked = _pair(
            partners, located, max_distance, longest, done, linked, latest, earlier, events
        )
        if reached == done:
            room *= 2
        done = reached
        if count:
            yield Events(*events[:, :count])


@inlined
def _meet(
    link: Array, own: int, other: int, located: Array, limit: int, events: Array, count: int
) -> int:
    x, y = (own, other) if link[_PARTNER_IS_OBJECT] else (other, own)
    gap = min(abs(located[x, END] - located[y, START]), abs(located[y, END] - located[x, START]))
    if min(gap, abs(located[x, START] - located[y, START])) > limit:
        return count
    if count < events.shape[1]:
        events[0, count], events[1, count], events[2, count] = link[_PAIR], x, y
    return count + 1


@inlined
def _first_link(links: Array, low: int, high: int, partner: int) -> int:
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if links[middle, _PARTNER] < partner else (low, middle)
    return low


@kernel
def _pair(
    partners: Partners,
    located: Array,
    limit: int,
    longest: int,
    done: int,
    linked: int,
    latest: Array,
    earlier: Array,
    events: Array,
) -> tuple[int, int, int]:
    """Go on from mention `done` until `events` is full. Returns their count, `done` and `linked`.

    The first `linked` mentions are chained: `latest` holds each label's last one, and `earlier`
    leads from each to the one before it with the same label.
    """
    bounds, links = partners
    count, reach = 0, limit + longest
    for own in range(done, len(located)):
        first, end = int(bounds[located[own, LABEL]]), int(bounds[located[own, LABEL] + 1])
        if first == end:
            continue
        low, high, complete = located[own, START] - reach, located[own, START] + reach, count
        while linked < len(located) and located[linked, START] <= high:
            label = located[linked, LABEL]
            earlier[linked], latest[label] = latest[label], linked
            linked += 1
        probe = linked - (end - first)
        if end - first < 8 or (probe >= 0 and located[probe, START] >= low):
            # Fewer partners than mentions in reach: follow each partner's chain.
            for link in range(first, end):
                other = int(latest[links[link, _PARTNER]])
                while other != NONE and located[other, START] >= low:
                    count = _meet(links[link], own, other, located, limit, events, count)
                    other = int(earlier[other])
        else:
            other = linked - 1
            while other >= 0 and located[other, START] >= low:
                link = _first_link(links, first, end, located[other, LABEL])
                while link < end and links[link, _PARTNER] == located[other, LABEL]:
                    count = _meet(links[link], own, other, located, limit, events, count)
                    link += 1
                other -= 1
        if count > events.shape[1]:
            return complete, own, linked
    return count, len(located), linked
