# Opens gpufence's page in a real browser.
# shellcheck shell=bash

# browse FILE EXPRESSION [BROWSER-OPTION...]: sets $report to the JSON of a JavaScript expression, in
# which `page` is the document, all(SELECTOR) an array of its elements, and style(ELEMENT) a style.
browse() {
    local folder=$BATS_TEST_TMPDIR/browser
    mkdir -p "$folder"
    cp "$1" "$folder/page.html"
    cat >"$folder/probe.html" <<END
<!DOCTYPE html><meta charset=utf-8><pre id=answer></pre>
<iframe src=page.html style="width:${width:-1200}px;height:800px;border:0"></iframe>
<script>onload = () => {
    const page = frames[0].document, all = selector => [...page.querySelectorAll(selector)];
    const style = element => frames[0].getComputedStyle(element);
    answer.textContent = encodeURIComponent(JSON.stringify($2));
}</script>
END
    # Its sandbox does not run as root. No name resolves, so it reaches nothing but these two files.
    report=$(HOME=$folder timeout 120 chromium-headless-shell --no-sandbox --disable-gpu \
        --host-resolver-rules='MAP * ~NOTFOUND' --allow-file-access-from-files \
        --user-data-dir="$folder/profile" "${@:3}" --dump-dom "file://$folder/probe.html" \
        2>"$folder/log" | sed -n 's/.*<pre id="answer">\([^<]*\)<.*/\1/p')
    [[ -n $report ]] || fail 'the browser gave no answer' "$(<"$folder/log")" || return
    report=$(printf '%b' "${report//%/\\x}")
}

# For each node on the map, its name and how many of its cells are stranded.
export stranded_cells='all(".node").map(node =>
    [node.querySelector("span").textContent, node.querySelectorAll(".stranded").length])'
