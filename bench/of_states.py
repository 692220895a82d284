"""Reading local and remote states."""

import sys

from measuring import BARE, NOTHING, PEAK, forgetting, medians, row
from support.backends import Server, s3_listing
from support.box import TENV, settle
from support.states import backend, state


def states(box):
    box.put("terraform", "1.9.1", content=NOTHING)
    # The slowest kind: a number that both engines have, and no provider before the end.
    sizes = {"none": None, "small": 500, "large": 100_000_000}
    for name, size in sizes.items():
        box.write({f"{name}/main.tf": "", f"{name}/.terraform-version": "1.9.1"})
        if size:
            box.write({f"{name}/terraform.tfstate": state("1.9.1", "terraform", outputs=size)})
    shim, forget = f"{box.root}/bin/terraform", forgetting(box)
    settle()
    for title, preparation in (("repeated", "true"), ("first", forget)):
        pair = [(f"{shim} -chdir={name} plan", preparation) for name in ("none", "large")]
        none, large = medians(box, pair, 20)
        yield row(f"pinned plan, {title} call: 100 MB state, over none", large / none, 1.1)
    pair = [(f"{shim} -chdir={name} apply", forget) for name in ("small", "large")]
    bare, small, large = medians(box, [BARE, *pair], 10)
    yield row("apply, first call: 1 kB state, whole", small / bare)
    yield row("apply, first call: 100 MB state, more than 1 kB", (large - small) / bare, 1)
    box.run("sh", "-c", forget).ok()
    kib = box.run(sys.executable, "-c", PEAK, shim, "apply", cwd="large").ok().out
    yield row("apply, peak MiB: 100 MB state", int(kib) / 1024, 64)

    box.env |= {"AWS_ACCESS_KEY_ID": "made-up", "AWS_SECRET_ACCESS_KEY": "made-up"}
    box.env["AWS_EC2_METADATA_DISABLED"] = "true"
    with Server() as server:
        server.latency, count, names = 0.05, 300, ("dev", "prod")
        s3 = {"bucket": "states", "region": "us-east-1", "endpoint": server.url}
        for key in map(str, range(count)):
            keys = [key, *(f"env:/{name}/{key}" for name in names)]
            server.files |= {f"/states/{each}": state("1.9.1", "terraform") for each in keys}
            box.write({f"http/{key}/a.tf": backend("http", address=f"{server.url}/states/{key}")})
            box.write({f"s3/{key}/a.tf": backend("s3", key=key, **s3)})
            path = f"/v1/kv/{key}"
            server.files |= {path + end: state("1.9.1") for end in ("", "-env:dev", "-env:prod")}
            server.files[f"{path}-env:"] = [f"{key}-env:{name}" for name in names]
            box.write({f"consul/{key}/a.tf": backend("consul", path=key, address=server.host)})
        server.files["/states"] = s3_listing(p[8:] for p in server.files if "/env:/" in p)
        for kind, each in (("http", 1), ("s3", 3), ("consul", 3)):
            found = box.tenv("state", kind, "--remote", "--json").ok().json()
            versions = [one["version"] for root in found for one in root["workspaces"]]
            assert versions == ["1.9.1"] * count * each
            (time,) = medians(box, [f"{TENV} state {kind} --remote"], 1, rounds=3)
            ratio = time / (count * each * server.latency)
            title = f"{count * each} states of 300 {kind} roots at 50 ms, over the serial wait"
            yield row(title, ratio, 0.2, f"{time:.2f} s")
