"""Studies on real Flow: through real Slurm, and with damaged results."""

import shutil
import subprocess
from pathlib import Path

import pytest

import seismatch
from running.harness import HOSTILE, Rig, finish, until

pytestmark = pytest.mark.skipif(not shutil.which("flow"), reason="the oil-water deck needs the flow program")

# Notes each start as model.py does. Runs of iteration 1 wait for the gate.
WRAPPER = """
control=$(dirname "$0")
IFS=- read -r _ iteration _ member _ <<END
${PWD##*/}
END
echo "$member $iteration - - $$ ${SLURM_JOB_ID:--}" >>"$control/ledger"
while [ "$iteration" = 1 ] && [ ! -s "$control/gate" ]; do sleep 0.1; done
flow "$@" || exit
"""


def use_flow(rig, afterwards="", **changes):
    shutil.copy(Path(__file__).with_name("TINY.DATA"), rig.case)
    (rig.control / "flow.sh").write_text(WRAPPER + afterwards)
    rig.configure(
        simulator={"use": "flow", "deck": "TINY.DATA", "program": ["sh", str(rig.control / "flow.sh")]},
        parameters={
            "PORO": {"use": "normal", "mean": 0.2, "std": 0.01},
            "PERM": {"use": "normal", "mean": 200, "std": 30},
        },
        updater={"use": "es_mda", "steps": 1},
        **changes,
    )
    (rig.case / "observations.csv").write_text("key,date,value,error\nWOPR:P1,2020-03-01,75,2\n")


def test_slurm_with_a_cancelled_job_and_a_restart_equals_local(tmp_path, slurm):
    with Rig(tmp_path, HOSTILE) as rig:
        use_flow(rig, ensemble_size=3)
        on_slurm = ("--set", "executor={use: slurm, partition: short, repeat_check: false}")
        driver = rig.start_run(*on_slurm)
        until(lambda: len(rig.starts()) == 6 or driver.poll())
        subprocess.run(["scancel", rig.starts(0)[1].job], check=True)
        until(lambda: len(rig.starts()) == 7 or driver.poll())
        driver.kill()
        finish(driver, -9)

        # The driver writes this again once it has taken over the jobs, which are still running.
        (rig.out / "summary.json").unlink()
        driver = rig.start_run(*on_slurm)
        until(lambda: (rig.out / "summary.json").exists() or driver.poll())
        rig.open_gate()
        finish(driver)
        assert rig.repeats() == {("0", "1", "-", "-"): 1}
        assert all(start.job.isdecimal() for start in rig.starts())
        answer = rig.answer()
        assert answer["iterations"][1]["mismatch"]["wells"] < answer["iterations"][0]["mismatch"]["wells"]
        assert not answer["failed"]

        rig.out = tmp_path / "local"
        seismatch.run(rig.case, rig.out, report=False)
        assert rig.answer() == answer
        assert not list(tmp_path.rglob("hit"))


def test_a_changed_deck_is_refused(rig):
    use_flow(rig, ensemble_size=2)
    driver = rig.start_run()
    until(lambda: len(rig.starts()) > 2 or driver.poll())
    driver.terminate()
    finish(driver, 1)
    deck = rig.case / "TINY.DATA"
    deck.write_text(deck.read_text().replace("180", "170"))
    with pytest.raises(seismatch.InputError, match=r"TINY\.DATA has changed"):
        seismatch.run(rig.case, rig.out)


def test_a_truncated_and_a_garbled_result_fail_only_their_members(rig):
    damage = """
    case $member in
    0) truncate --size=-10 TINY.UNSMRY ;;
    2) printf 'garbage%.0s' 1 2 3 4 5 | dd of=TINY.UNSMRY bs=1 seek=50 conv=notrunc ;;
    esac"""
    use_flow(rig, damage, ensemble_size=4, executor={"use": "local", "retries": 0})
    rig.open_gate()
    rig.run()
    summary = rig.summary()
    assert [(each["member"], "UNSMRY" in each["reason"]) for each in summary["failed"]] == [
        (0, True),
        (2, True),
    ]
    assert [each["members"] for each in summary["iterations"]] == [2, 2]
