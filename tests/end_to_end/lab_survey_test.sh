#!/bin/bash
# A free-running guest stands for hardware: it is surveyed, judged again, and set beside the models.
# shellcheck source=tests/end_to_end/common.sh
source "$(dirname "$0")/common.sh"
lab=$(lab_directory x86_64)

# A lab of the wrong architecture must not cost the archive.
exits 64 survey board.tar.gz --lab "$lab" --variant single-topa --free-running --only scenarios \
  --pmu intel_pt --model "$(lab_directory arm64)" --json survey.json
says err "is an arm64 lab"

exits 0 review board.tar.gz --model "$lab" --json review.json
says out "# differences from the models"
holds review.json '.model | (.lab | contains("single-topa")) and .scenarios > 10 and (.differences | all(.topic == "scenario"))'
holds review.json "([.cases[].name] | sort) == $(jq -c '[.cases[].name] | sort' survey.json)"
holds review.json '.pmus | any(.name == "intel_pt" and .backing == "model")'

# Core and system PMUs are each set beside the variant that is most like them.
exits 0 survey amd.tar.gz --lab "$lab" --variant zen2-server --free-running --only scenarios --pmu amd_l3 \
  --model "$lab" --json amd.json
holds amd.json '.model | (.lab | contains("zen2-server for system")) and .scenarios > 0 and (.differences | all(.topic == "scenario"))'
exits 0 survey core.tar.gz --lab "$lab" --variant zen4 --free-running --only scenarios --pmu ibs_op \
  --model "$lab" --json core.json
holds core.json '.model | (.lab | contains("zen4 for core")) and .scenarios > 0 and (.differences | all(.topic == "scenario"))'

head -c "$(($(stat -c %s board.tar.gz) / 2))" board.tar.gz >half.tar.gz
exits 64 review half.tar.gz --model none
says err "half.tar.gz: cut short or damaged"
exits 64 review survey.json --model none
exits 64 survey no/such/directory/x --lab "$lab" --model none
exits 64 survey x --lab "$lab" --model nowhere
exits 64 survey x --lab "$lab" --model none --disposable
