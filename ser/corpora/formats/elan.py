"""Reads ELAN annotation files (EAF)."""

from collections import defaultdict
from urllib.parse import unquote
from xml.etree.ElementTree import Element, ParseError, fromstring

from ser.corpora.formats.tiers import AnnotatedRecording, Interval, Tier
from ser.corpora.sources import CorpusError

# The ids of an annotation's first and last time slot.
type _SlotPair = tuple[str, str]


def read_elan(data: bytes, name: str) -> list[AnnotatedRecording]:
    """Return the tiers of an EAF file. A reference annotation has the times of its aligned ancestor."""
    try:
        document = fromstring(data)
        if document.tag != "ANNOTATION_DOCUMENT":
            raise ValueError(f"its root element is {document.tag}")
        return [AnnotatedRecording(_read_tiers(document), _read_media_offsets_s(document))]
    except KeyError as error:
        raise CorpusError(f"{name} is damaged: {error} is missing. Save it again in ELAN.") from error
    except (ParseError, ValueError, LookupError, OverflowError) as error:
        raise CorpusError(f"{name} is damaged: {error}. Save it again in ELAN.") from error


def _read_media_offsets_s(document: Element) -> dict[str, float]:
    descriptors = sorted(
        document.iter("MEDIA_DESCRIPTOR"),
        key=lambda descriptor: not descriptor.get("MIME_TYPE", "").startswith("audio"),
    )
    return {
        unquote(url).removeprefix("file:"): int(descriptor.get("TIME_ORIGIN") or 0) / 1000
        for descriptor in descriptors
        for url in (descriptor.get("RELATIVE_MEDIA_URL"), descriptor.get("MEDIA_URL"))
        if url
    }


def _read_tiers(document: Element) -> list[Tier]:
    times_s = _compute_slot_times_s(document)
    slot_pairs = _resolve_slot_pairs(document)
    elements = list(document.iter("TIER"))
    participants = {element.get("TIER_ID"): element.get("PARTICIPANT", "").strip() for element in elements}
    parents = {element.get("TIER_ID"): element.get("PARENT_REF") for element in elements}
    root_names = {name: name or "" for name, parent in parents.items() if not parent}
    tiers = []
    for element in elements:
        name = element.attrib["TIER_ID"]
        tier = Tier(
            name,
            speaker=_find_inherited_value(name, participants, parents),
            root_name=_find_inherited_value(parents[name], root_names, parents),
        )
        # The subdivisions of one annotation share its times, so they become one interval.
        subdivisions: dict[str, list[Element]] = defaultdict(list)
        for annotation in element.iterfind("ANNOTATION/*"):
            annotation_id = annotation.attrib["ANNOTATION_ID"]
            key = (
                " ".join(slot_pairs[annotation_id])
                if "ANNOTATION_REF" in annotation.attrib
                else annotation_id
            )
            subdivisions[key].append(annotation)
        for annotations in subdivisions.values():
            start_slot, end_slot = slot_pairs[annotations[0].attrib["ANNOTATION_ID"]]
            text = " ".join(filter(None, map(_get_text, _order_subdivisions(annotations))))
            # A blank annotation on an independent tier is a segment that has no label yet.
            if text or not tier.root_name:
                tier.intervals.append(Interval(times_s[start_slot], times_s[end_slot], text))
        tiers.append(tier)
    return tiers


def _get_text(annotation: Element) -> str:
    return annotation.findtext("ANNOTATION_VALUE", "").strip()


def _find_inherited_value(
    tier_id: str | None, values: dict[str | None, str], parents: dict[str | None, str | None]
) -> str:
    """Return the value of a tier or of its nearest ancestor that has one, and cache it in `values`."""
    visited_ids = set()
    while tier_id and not values.get(tier_id) and tier_id not in visited_ids:
        visited_ids.add(tier_id)
        tier_id = parents.get(tier_id)
    value = values.get(tier_id, "")
    values |= dict.fromkeys(visited_ids, value)
    return value


def _order_subdivisions(annotations: list[Element]) -> list[Element]:
    """Sort by the PREVIOUS_ANNOTATION links, which need not follow the document's order."""
    successors = defaultdict(list)
    for annotation in annotations:
        successors[annotation.get("PREVIOUS_ANNOTATION") or None].append(annotation)
    ordered = []
    stack = successors.pop(None, [])[::-1]
    while stack:
        ordered.append(stack.pop())
        stack += successors.pop(ordered[-1].get("ANNOTATION_ID"), [])[::-1]
    return ordered + [annotation for unlinked in successors.values() for annotation in unlinked]


def _get_slot_pair(annotation: Element) -> _SlotPair:
    return annotation.attrib["TIME_SLOT_REF1"], annotation.attrib["TIME_SLOT_REF2"]


def _resolve_slot_pairs(document: Element) -> dict[str, _SlotPair]:
    """Return the time slots of each annotation by id, following references to any depth."""
    children = defaultdict(list)
    for annotation in document.iter("REF_ANNOTATION"):
        children[annotation.attrib["ANNOTATION_REF"]].append(annotation.attrib["ANNOTATION_ID"])
    slot_pairs = {
        annotation.attrib["ANNOTATION_ID"]: _get_slot_pair(annotation)
        for annotation in document.iter("ALIGNABLE_ANNOTATION")
    }
    pending_ids = list(slot_pairs)
    while pending_ids:
        parent_id = pending_ids.pop()
        for child_id in children.pop(parent_id, []):
            slot_pairs[child_id] = slot_pairs[parent_id]
            pending_ids.append(child_id)
    return slot_pairs


def _compute_slot_times_s(document: Element) -> dict[str, float]:
    """Return the time of each slot by id.

    Slots without a time divide the interval between their aligned neighbours on the same tier equally.
    """
    slots = list(document.iter("TIME_SLOT"))
    times_s = {
        slot.attrib["TIME_SLOT_ID"]: int(value) / 1000 for slot in slots if (value := slot.get("TIME_VALUE"))
    }
    # A subdivision's outer slots may be its parent's unaligned ones, so shorter tiers, the parents, come first.
    for tier in sorted(document.iter("TIER"), key=len):
        next_slots = dict(map(_get_slot_pair, tier.iter("ALIGNABLE_ANNOTATION")))
        for first_slot in [slot_id for slot_id in next_slots if slot_id in times_s]:
            chain = [next_slots.pop(first_slot)]
            while chain[-1] not in times_s and chain[-1] in next_slots:
                chain.append(next_slots.pop(chain[-1]))
            if chain[-1] in times_s:
                step_s = (times_s[chain[-1]] - times_s[first_slot]) / len(chain)
                for step, slot_id in enumerate(chain[:-1], 1):
                    times_s[slot_id] = times_s[first_slot] + step * step_s
    # Any other slot takes the time of the slot before it in the time order.
    previous_time_s = 0.0
    for slot in slots:
        previous_time_s = times_s.setdefault(slot.attrib["TIME_SLOT_ID"], previous_time_s)
    return times_s
