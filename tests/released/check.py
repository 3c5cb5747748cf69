"""check.py KIND OLD NEW: says what NEW has lost of OLD, which the release wrote. Additions pass.

    stored    JSON about stored results: every value is the same
    resumed   the same, for the runs that had finished
    fresh     JSON of the same job, run or planned again: times and machine facts keep only their type
    rest      the same, for the runs of own/mixed.yaml that were left when it was stopped
    doctor    doctor's JSON
    csv       every column, in order, and every value
    figures   text: the numbers of each line, with their units, in order
    bodies    an N-body table
    keys      `help --markdown`: every key, default, choice and range
    help      `--help`: every command, option and workload
    folder    a fresh result folder has every file, line of job.yaml and column of results.csv

A missing field is not null, and 1.0 is not 1. It runs on Python 3.6.
"""
import csv
import json
import math
import os
import re
import sys

faults = []


def expect(condition, place, old, new):
    if not condition:
        faults.append("{}: was {:.200}, is {:.200}".format(place, repr(old), repr(new)))
    return condition


def read(path):
    with open(path, encoding="utf-8", newline="") as file:
        return file.read().replace(os.environ["WORK"], "/home/tester")


def is_within(few, many):
    rest = iter(many)
    return all(item in rest for item in few)


FIGURE = re.compile(r"-?\d+(?:\.\d+)*(?:e[-+]?\d+)?(?:[%x]| (?:[num]?s|[JW]|\w+/[sJ]|cores?|GPUs?)\b)?")

# Which settings a finding or a table repeats is open. The result's own are checked. The
# release could also call a run as fast as the very one that it had just said it beat.
SETTING = re.compile(r"\w+=[^\s)]+|(?<=of run (\d)); run \1 is as fast")


# A rule compares the values at one place of two JSON documents.
def equal(place, old, new):
    expect(type(old) is type(new) and old == new, place, old, new)


def same_type(place, old, new):
    return expect(type(old) is type(new), place, old, new)


def present(place, old, new):
    pass


def or_gained(rule):
    """Versions of a program had no ratio to each other."""
    return lambda place, old, new: old is None or rule(place, old, new)


def texts(place, old, new):
    if same_type(place, old, new) and old is not None:
        expect(all(isinstance(item, str) for item in new), place, old, new)


def same_figures(place, old, new):
    if same_type(place, old, new) and old is not None:
        before, now = SETTING.sub("", json.dumps(old)), json.dumps(new)
        expect(is_within(FIGURE.findall(before), FIGURE.findall(now)), place, old, new)


def near(tolerance):
    def rule(place, old, new):
        if same_type(place, old, new) and old is not None:
            expect(abs(new - old) <= tolerance * max(1, abs(old)), place, old, new)
    return rule


def same_status(place, old, new):
    """The release saved a run that was under way as queued."""
    expect(old == new or (old, new) == ("queued", "running"), place, old, new)


def has_all(place, old, new):
    if same_type(place, old, new):
        expect(is_within(old, new), place, old, new)


def same_request(place, old, new):
    before, now = (re.findall(r"^#SBATCH (?!--comment).*", text, re.M) for text in (old, new))
    has_all(place, before, now)


def same_findings(place, old, new):
    def kind(finding):
        return [finding.get(name, "absent") for name in ("host", "check", "level")]
    for finding in old:
        if finding["check"] != "idle":
            alike = [other for other in new if kind(other) == kind(finding)]
            if expect(alike, place, finding, new):
                walk(place, finding, alike[0], [(".*remedy", present), (".*", same_type)])


# The first pattern that matches a whole place, with its list indexes left out, gives the rule.
# Places that none matches must be equal. A figure that is worked out again may differ in its last bits.
STORED = [
    (r"(\[\])?\.findings|\.conclusion|\.warnings|\.differences", same_figures),
    (r"(\[\])?\.runs\[\]\.(notes|warnings)", has_all),
    (r"\.runs\[\]\.label", same_type),
    (r".*\.study\.ratio(_to)?", or_gained(near(1e-12))),
    (r"\.runs\[\]\.(ratio|low|high)|.*\.(speedup|efficiency|study\.\w+)", near(1e-12)),
]
MACHINE = [
    (r"\.version|\.started|\.error|\.slurm\.job", same_type),
    (r"\.nodes\[\]\.(mps|cpu|versions\.cuda|checks\.(gpu|idle))", present),
    (r"\.nodes\[\]\.(architecture|isa|cpus|cores|memory_available|mpirun|why_no_gpu|versions\.\w+)",
     same_type),
    (r"\.warnings|\.nodes\[\]\.busy_with", texts),
]
FRESH = MACHINE + [
    (r"\.findings|\.runs\[\]\.(notes|warnings|launch)", texts),
    (r"\.script", same_request),
    (r"\.runs\[\]\.status", same_status),
    (r"\.runs\[\]\.(reason|speedup|efficiency|openblas_kernels|memory\.\w+|wall_samples\[\])", same_type),
    (r"\.runs\[\]\.((ranks\[\]\.)?seconds|phases|stages)\..*", same_type),
    (r"\.runs\[\]\.((rate|bandwidth)\.value|(energy|sensors\[\])\.joules)", same_type),
    (r"\.runs\[\]\.study\.(spread|compute|transfer|mpi|idle|imbalance|serial_fraction)", same_type),
    (r"\.runs\[\]\.study\.ratio", or_gained(same_type)),
    (r"\.runs\[\]\.study\.ratio_to", or_gained(equal)),
    (r"\.runs\[\]\.(energy|sensors\[\])\.watts", near(1e-6)),
]
DOCTOR = MACHINE + [
    (r"\.findings", same_findings),
    (r"\.links\[\]\.(latency|bytes_per_second)", same_type),
]


def rules_for_run(run, rules):
    """What is left open for a run that is done again depends on its settings."""
    settings = run["settings"]
    tolerance = 1e-5 if settings.get("precision") == "single" else 1e-12
    more = [(r"\.runs\[\]\.answer\.seconds", same_type),
            (r"\.runs\[\]\.(answer\.\w+|(positions|energies)\[\]\[\])", near(tolerance))]
    if run["status"] == "failed" and settings["timeout"]:  # perhaps before the program began
        return [(r"\.runs\[\]\.(log|files|phases\.launch|ranks\[\]\.cpus)", present)] + rules
    if "launch" not in run:  # not a plan
        more.append((r"\.runs\[\]\.ranks\[\]\.cpus", same_type))
        if settings["balance"] == "measured":
            more.append((r"\.runs\[\]\.ranks\[\]\.(share|idle)", same_type))
    return rules + more


def walk(place, old, new, rules):
    general = re.sub(r"\[\d+\]", "[]", place)
    rule = next((rule for pattern, rule in rules if re.fullmatch(pattern, general)), equal)
    if general == ".runs[]" and rules is FRESH:
        rules = rules_for_run(old, rules)
    if isinstance(old, dict) and isinstance(new, dict):
        for name, value in old.items():
            if expect(name in new, place + "." + name, value, "absent"):
                walk(place + "." + name, value, new[name], rules)
    elif isinstance(old, list) and isinstance(new, list) and rule in (equal, same_type):
        expect(len(old) == len(new), place + " in length", len(old), len(new))
        for index, pair in enumerate(zip(old, new)):
            walk("{}[{}]".format(place, index), pair[0], pair[1], rules)
    elif isinstance(old, str) and rule.__name__ == "rule":
        equal(place, old, new)
    else:
        rule(place, old, new)


def documents(old, new):
    """With the name of the machine that ran NEW in the place of the one that ran OLD."""
    ours = r'("host": |^ *(?="[^"]*":))"{}"'.format(re.escape(os.uname()[1]))
    text = re.sub(ours, r'\1"head"', read(new), flags=re.M)
    return json.loads(read(old)), json.loads(text)


def check_stored(old, new):
    walk("", json.loads(read(old)), json.loads(read(new)), STORED)


def check_resumed(old, new):
    old, new = json.loads(read(old)), json.loads(read(new))
    is_over = old["status"] in ("ok", "wrong", "failed")
    for name in ["format", "name", "started", "inputs"] + ["status", "findings"] * is_over:
        walk("." + name, old[name], new.get(name), STORED)
    hosts = [node["host"] for node in new["nodes"]]
    for node in old["nodes"]:
        expect(node["host"] in hosts, ".nodes", node["host"], hosts)
    expect(len(old["runs"]) == len(new["runs"]), ".runs", len(old["runs"]), len(new["runs"]))
    for index, (before, now) in enumerate(zip(old["runs"], new["runs"])):
        if not is_over:  # a study's figures are of all its runs
            before = {name: value for name, value in before.items()
                      if name not in ("study", "speedup", "efficiency")}
        if before["status"] in ("ok", "wrong"):
            walk(".runs[{}]".format(index), before, now, STORED)


def check_fresh(old, new):
    old, new = documents(old, new)
    walk("", old, new, FRESH)
    for index, run in enumerate(new.get("runs", []) if not faults else []):
        place, seconds = ".runs[{}]".format(index), run.get("seconds")
        if not seconds:
            continue
        ordered = sorted(seconds["samples"])
        middle = (ordered[len(ordered) // 2] + ordered[(len(ordered) - 1) // 2]) / 2
        right = {"min": ordered[0], "median": middle, "max": ordered[-1]}
        for name, value in right.items():
            expect(math.isclose(seconds[name], value), place + ".seconds." + name, value, seconds[name])
        if run["rate"]:
            rate = run["work"] / middle
            expect(math.isclose(run["rate"]["value"], rate), place + ".rate", rate, run["rate"])
        if run["energy"]:
            joules = run["energy"]["watts"] * middle
            expect(math.isclose(run["energy"]["joules"], joules), place + ".energy", joules, run["energy"])


def check_rest(old, new):
    old, new = ({"runs": document["runs"][2:]} for document in documents(old, new))
    for run in old["runs"]:  # whether new pi runs form a series with the release's is open
        if run["settings"]["workload"] == "pi":
            del run["study"], run["speedup"], run["efficiency"]
    walk("", old, new, FRESH)


def check_doctor(old, new):
    walk("", *documents(old, new), DOCTOR)


def table(path):
    return list(csv.reader(read(path).splitlines(True)))


def same_cell(old, new):
    try:
        return old == new or ("." in old and math.isclose(float(old), float(new), rel_tol=1e-12))
    except ValueError:
        return False


def check_csv(old, new):
    old, new = table(old), table(new)
    expect(len(old) == len(new), "rows", len(old), len(new))
    columns = iter(enumerate(new[0]))
    for column, title in enumerate(old[0]):
        moved = next((index for index, name in columns if name == title), None)
        if not expect(moved is not None, "column", title, "absent or out of order"):
            break
        for row, (before, now) in enumerate(zip(old, new)):
            gained = title in ("ratio", "ratio_to") and not before[column]
            expect(gained or same_cell(before[column], now[moved]), "row {}, {}".format(row, title),
                   before[column], now[moved])


def check_figures(old, new):
    # Which of N-body's answers stands for a run in a sweep's table is open.
    text = re.sub(r"(?<=\S) +energy_start \S+", "", read(old))
    lines = (FIGURE.findall(line) for line in read(new).splitlines())
    for line in text.splitlines():
        figures = FIGURE.findall(SETTING.sub("", line) if re.match(" |Fastest", line) else line)
        if figures and not any(is_within(figures, other) for other in lines):
            expect(False, "line", line, "absent or changed")
            break


def check_bodies(old, new):
    old, new = ([[float(number) for number in re.split("[ ,]+", line.strip())]
                 for line in read(path).splitlines() if re.match(r" *[-\d]", line)]
                for path in (old, new))
    expect(old, "bodies", old, new)
    walk("", old, new, [(r"\[\]\[\]", near(1e-11))])


def keys_in(path):
    keys = {}
    for line in read(path).splitlines():
        if line.startswith("## "):
            section = line[3:]
        elif line.startswith("| `"):
            name, values, default = (cell.strip(" `") for cell in line.split("|")[1:4])
            keys[section + ": " + name] = values, default
    return keys


def check_keys(old, new):
    new = keys_in(new)
    limits = re.compile(r"from (\S+) to ([^\s,]+)")
    for key, (values, default) in keys_in(old).items():
        if not expect(key in new, key, values, "absent"):
            continue
        equal(key + ", default", default, new[key][1])
        before, now = (set(re.findall(r"\w+", limits.sub("", text))) for text in (values, new[key][0]))
        expect(before - {"a", "of", "or"} <= now, key, values, new[key][0])
        before, now = (limits.search(text) for text in (values, new[key][0]))
        if before and now:
            expect(float(now[1]) <= float(before[1]) and float(now[2]) >= float(before[2]),
                   key, values, new[key][0])


def check_help(old, new):
    before, now = (set(re.findall(r"^  (?:clusterrun \[?)?([-\w]+)", read(path), re.M))
                   for path in (old, new))
    expect(before <= now, "help", sorted(before - now), "absent")


def check_folder(old, new):
    for folder, _, names in os.walk(old):
        for name in names:
            path = os.path.relpath(os.path.join(folder, name), old)
            if os.path.getsize(os.path.join(old, path)) and not re.fullmatch(r"logs/\d+\.log", path):
                expect(os.path.exists(os.path.join(new, path)), "file", path, "absent")
    has_all("job.yaml", *(read(folder + "/job.yaml").splitlines() for folder in (old, new)))
    if os.path.exists(old + "/results.csv"):
        has_all("results.csv", *(table(folder + "/results.csv")[0] for folder in (old, new)))


if __name__ == "__main__":
    globals()["check_" + sys.argv[1]](*sys.argv[2:])
    if faults:
        sys.exit("\n    ".join(["{} is not as released:".format(sys.argv[2])] + faults[:20]))
