"""Readers of the formats that hold amounts by call path. None shares code with the writers."""

import codecs
import re
import struct
import tarfile
from collections import Counter, defaultdict
from xml.etree import ElementTree


def by_function(stacks):
    """The self and total amounts of each function, from (stack, amount) pairs."""
    own, total = Counter(), Counter()
    for stack, amount in stacks:
        own[stack[-1]] += amount
        total.update(dict.fromkeys(stack, amount))
    return own, total


def folded_stacks(text):
    lines = [line.split(" ") for line in text.splitlines()]
    assert len({stack for stack, _ in lines}) == len(lines)
    return [(tuple(stack.split(";")), int(amount)) for stack, amount in lines]


def text_message(text):
    """What `protoc --decode` prints, with a list for each field."""
    open_messages = [defaultdict(list)]
    for line in map(str.strip, text.splitlines()):
        key, _, value = line.partition(": ")
        if line == "}":
            open_messages.pop()
        elif not value:
            open_messages[-1][line.removesuffix(" {")].append(inner := defaultdict(list))
            open_messages.append(inner)
        elif value.startswith('"'):
            open_messages[-1][key].append(codecs.escape_decode(value[1:-1])[0].decode())
        else:
            open_messages[-1][key].append(int(value) if value.isdigit() else value)
    return open_messages[0]


def pprof_samples(profile):
    """(locations from the outermost in, each a list of (function, line); values; rank)."""
    strings = profile["string_table"]
    assert strings[0] == ""
    names = {f["id"][0]: strings[f["name"][0]] for f in profile["function"]}
    locations = {
        location["id"][0]: [
            (names[line["function_id"][0]], sum(line["line"])) for line in location["line"][::-1]
        ]
        for location in profile["location"]
    }
    kinds = [strings[kind["type"][0]] for kind in profile["sample_type"]]
    return [
        (
            [locations[number] for number in sample["location_id"][::-1]],
            dict(zip(kinds, sample["value"], strict=True)),
            strings[sample["label"][0]["str"][0]] if sample["label"] else None,
        )
        for sample in profile["sample"]
    ]


def annotated_functions(text):
    """The first event of each function that callgrind_annotate lists."""
    amounts = Counter()
    for line in text.partition("file:function\n")[2].splitlines():
        row = re.fullmatch(r" *([\d,]+)[-\d,.%() ]* [^:]*:(.*?)(?: \[(?:/.*|\?\?\?)\])?", line)
        if row:
            amounts[row[2]] += int(row[1].replace(",", ""))
    return amounts


class Cube:
    """`threads` has (host, rank) pairs; `values[metric][stack]` has a value for each."""

    def __init__(self, path):
        with tarfile.open(path) as tar:
            members = {member.name: tar.extractfile(member).read() for member in tar}
        anchor = ElementTree.fromstring(members["anchor.xml"])
        self.names = {region.get("id"): region.findtext("name") for region in anchor.iter("region")}
        (root,) = anchor.findall("program/cnode")
        self.stacks = list(self.walk(root, ()))
        self.threads = [
            (host.findtext("name"), int(group.findtext("rank")))
            for host in anchor.findall("system/systemtreenode/systemtreenode")
            for group in host.findall("locationgroup")
            for _ in group.findall("location")
        ]
        assert [int(n.get("Id")) for n in anchor.iter("location")] == [*range(len(self.threads))]
        self.values = {
            metric.findtext("uniq_name"): self.read(metric, members)
            for metric in anchor.iter("metric")
        }

    def walk(self, node, stack):
        yield stack
        for child in node.findall("cnode"):
            yield from self.walk(child, (*stack, self.names[child.get("calleeId")]))

    def read(self, metric, members):
        assert metric.get("type") == "EXCLUSIVE"
        if f"{metric.get('id')}.index" not in members:
            return {}
        index, data = (members[f"{metric.get('id')}.{part}"] for part in ("index", "data"))
        *head, count = struct.unpack_from("=11sIHBI", index)
        assert head == [b"CUBEX.INDEX", 1, 0, 1] and data.startswith(b"CUBEX.DATA")
        code = {"DOUBLE": "d", "UINT64": "Q"}[metric.findtext("dtype")]
        rows = struct.iter_unpack(f"={len(self.threads)}{code}", data[10:])
        stacks = [self.stacks[n] for n in struct.unpack(f"={count}I", index[22:])]
        return dict(zip(stacks, rows, strict=True))
