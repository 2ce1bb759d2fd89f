#!/usr/bin/env bats
# The page, in a real browser.

# shellcheck source=SCRIPTDIR/../helpers/site.bash
source "$BATS_TEST_DIRNAME/../helpers/site.bash"
# shellcheck source=SCRIPTDIR/../helpers/history.bash
source "$BATS_TEST_DIRNAME/../helpers/history.bash"
# shellcheck source=SCRIPTDIR/../helpers/page.bash
source "$BATS_TEST_DIRNAME/../helpers/page.bash"

page() {
    gpufence report "$@" >page.html || (($? == 1))
}

@test "the page has the verdict, then findings with fixes, then the map" {
    exits 1 gpufence report "$top/examples/cluster"
    echo "$printed" >page.html
    audit "$top/examples/cluster"
    findings=$(jq -c '[.findings[] | [.rule, .fix.steps[0]]]' <<<"$report")
    errors=$(jq '[.findings[] | select(.severity == "error")] | length' <<<"$report")
    width=380 browse page.html "{
        order: all('h1, h2').map(heading => heading.textContent),
        findings: all('.finding').map(f => [f.querySelector('summary code').textContent, f.querySelector('dd.fix').textContent]),
        cells: $stranded_cells,
        outside: all('script, link, img, iframe, [src], [href]').length,
        fits: page.documentElement.scrollWidth <= 380}"
    reports .order "[\"$errors errors to fix, and 10 of 24 GPUs stranded\",\"Findings\",\"GPUs\"]"
    reports .findings "$findings"
    reports '[.cells, .outside, .fits]' '[[["gpu01",0],["gpu02",0],["gpu03",7],["gpu04",3]],0,true]'
    lacks "$(<page.html)" 'url('
}

@test "10,000 GPUs fit on two screens, with a chart, and are dark where the reader's screen is" {
    busy_nodes 1250 >nodes
    past_jobs 5000 1250 >sacct
    page nodes sacct
    stranded=$(gpufence stranded --json nodes | jq .stranded_gpus)
    days=$(gpufence stranded --json nodes sacct | jq '.days | length')
    browse page.html '[all(".node i").length, all(".node .stranded").length, all(".bars div").length,
        all("#map")[0].offsetHeight < 1600, Math.max(...all(".bars i").map(bar => bar.offsetHeight)) > 40,
        style(page.body).backgroundColor]' --blink-settings=preferredColorScheme=0
    reports . "[10000,$stranded,$days,true,true,\"rgb(19, 22, 26)\"]"
}

@test "names stay text on the page" {
    node_record 20 'gpu:1(IDX:0)'
    job_record 7 '<u>bob</u>&lt;' 0-19 'gpu:1(IDX:0)'
    sed -i 's/=gpu1/=g"><u>1/; s/Partitions=all/Partitions=<u>\xff\xe2\x80\xae/' site/{nodes,jobs}.txt
    append site/slurm.conf '<u>Key</u>=1'
    write sacct 'JobID|User|Start|End|NodeList|AllocTRES' \
        '1|</td><u>eve|2026-03-01T01:00:00|2026-03-01T02:00:00|gpu1|cpu=20,gres/gpu=1'
    page site sacct
    browse page.html '[all("u").length, all(".node")[0].title, page.body.textContent]'
    reports '.[:2]' '[0,"g\"><u>1: 1 in use, 3 stranded"]'
    for text in '<u>bob</u>&lt;' '</td><u>eve' '<u>Key</u>' '<u>�\u202e'; do
        contains "$(jq -r '.[2]' <<<"$report")" "$text"
    done
}

@test "an anonymized page has the same findings and no name" {
    inputs=(--sysroot "$top/examples/gpu01" "$top/examples/cluster" sacct)
    write sacct 'JobID|User|Partition|Start|End|NodeList|AllocTRES' \
        '1|carol|gpu|2026-03-01T01:00:00|2026-03-01T02:00:00|gpu03|cpu=20,gres/gpu=1'
    gist='[[.check.findings[] | [.rule, .severity]], .stranded.stranded_gpus, .history.stranded_gpu_hours]'
    exits 1 gpufence report --json "${inputs[@]}"
    plain=$(jq -c "$gist" <<<"$printed")
    exits 1 gpufence report --json --anonymize "${inputs[@]}"
    equal "$(jq -c "$gist" <<<"$printed")" "$plain"
    exits 1 gpufence report --anonymize "${inputs[@]}"
    for name in alice bob carol gpu0 "$top"; do lacks "$printed" "$name"; done
}

@test "a page of files alone says what it could not see" {
    exits 0 gpufence report site
    says 'No fault in what could be checked'
    says 'there are no node records'
}
