/* Light and dark; and each state has a shape or a brightness of its own, for want of colour. */
#include "report/page/page.h"

// NOLINTBEGIN(bugprone-suspicious-missing-comma)
const char *const gf_page_style[] = {
    ":root{color-scheme:light dark;--back:#fff;--text:#1b1f24;--faint:#59626d;--line:#d3d9e0;"
    "--card:#f5f7f9;--busy:#a3bfde;--error:#b3261e;--warning:#865a00;--note:#59626d;"
    "--clean:#1a7038;--stranded:#b93c00;--used:#1f5a96;--idle:#f0c060}",
    "@media(prefers-color-scheme:dark){:root{--back:#13161a;--text:#e4e8ed;--faint:#9ba5b1;"
    "--line:#353c45;--card:#1c2026;--busy:#3c587a;--error:#ff8c82;--warning:#e5b851;"
    "--note:#9ba5b1;--clean:#62cb85;--stranded:#ffa361;--used:#3f7fc4;--idle:#f0cd80}}",
    "*{box-sizing:border-box}",
    "body{margin:0;background:var(--back);color:var(--text);font:15px/1.5 system-ui,sans-serif;"
    "overflow-wrap:anywhere}",
    "main{max-width:1120px;margin:auto;padding:28px 20px 48px}",
    "h1{margin:0;font-size:28px;line-height:1.25}",
    "h2{margin:36px 0 10px;font-size:20px}",
    "h3{margin:14px 0 6px;font-size:14px}",
    "code{font:13px ui-monospace,monospace}",
    "mark{background:none;color:var(--tone);font-weight:700;text-decoration:underline}",
    ".faint{color:var(--faint);font-weight:400}",
    ".error{--tone:var(--error)}.warning{--tone:var(--warning)}",
    ".note{--tone:var(--note)}.clean{--tone:var(--clean)}",
    "header{border-left:6px solid var(--tone);padding-left:16px}",
    "header p{margin:4px 0 0}",
    ".tiles{display:grid;grid-template-columns:repeat(auto-fit,minmax(130px,1fr));gap:10px;"
    "margin-top:20px}",
    ".tiles div{padding:10px 14px;border-radius:6px;background:var(--card);color:var(--faint)}",
    ".tiles b{display:block;font-size:26px;line-height:1.2;color:var(--text)}",
    "details{margin:10px 0}",
    "summary{cursor:pointer;font-weight:600}",
    ".finding{padding:8px 14px;border-left:4px solid var(--tone);border-radius:0 6px 6px 0;"
    "background:var(--card)}",
    ".finding summary code{white-space:nowrap}",
    ".tag{padding:1px 7px;border:1px solid var(--tone);border-radius:4px;color:var(--tone);"
    "font-size:12px;text-transform:uppercase;white-space:nowrap}",
    ".error .tag{background:var(--tone);color:var(--back)}",
    "dl{display:grid;grid-template-columns:fit-content(30%) 1fr;gap:1px 18px;margin:8px 0 2px;"
    "font-size:14px}",
    "dt{grid-column:1;min-width:6.5em;color:var(--faint)}",
    "dd{grid-column:2;margin:0}",
    "dt.fix{color:var(--text);font-weight:700}",
    ".caveat{padding:6px 12px;border:1px dashed var(--faint);border-radius:6px}",
    ".scroll{overflow-x:auto}",
    "table{margin:4px 0;border-collapse:collapse;font-size:14px;overflow-wrap:normal}",
    "th,td{padding:3px 22px 3px 0;border-bottom:1px solid var(--line);text-align:left}",
    "th{color:var(--faint);font-weight:400}",
    ".number{text-align:right;font-variant-numeric:tabular-nums}",
    "i{display:block;width:var(--cell,16px);height:var(--cell,16px);print-color-adjust:exact;"
    "forced-color-adjust:none}",
    ".in_use{background:var(--busy)}",
    ".usable{border:1px solid var(--clean)}",
    ".stranded{--cross:transparent 43%,var(--back) 43% 57%,transparent 57%;"
    "background:linear-gradient(45deg,var(--cross)) center/60% 60% no-repeat,"
    "linear-gradient(-45deg,var(--cross)) center/60% 60% no-repeat,var(--stranded)}",
    ".down{background:linear-gradient(var(--faint),var(--faint)) center/100% 2px no-repeat}",
    ".unknown{border:1px dotted var(--faint);border-radius:50%}",
    ".legend{display:flex;flex-wrap:wrap;gap:4px 20px;font-size:14px}",
    ".legend span{display:flex;align-items:center;gap:7px}",
    "#map{margin-bottom:22px}",
    ".nodes{display:flex;flex-wrap:wrap;gap:8px}",
    ".node{padding:5px 9px 9px;border:1px solid var(--line);border-radius:6px;font-size:13px;"
    "--cell:20px}",
    ".node div{display:grid;grid-template-columns:repeat(8,var(--cell));gap:3px}",
    ".dense .nodes{gap:6px}",
    ".dense .node{padding:0;border:0;border-radius:0;--cell:7px}",
    ".dense .node div{grid-template-columns:repeat(4,var(--cell));gap:1px}",
    ".dense .node span{display:none}",
    ".dense .stranded{background:var(--stranded)}",
    ".faulty{outline:2px dashed var(--error);outline-offset:-1px}",
    ".dense .faulty{outline-offset:1px}",
    "figure{margin:18px 0 44px}",
    ".plot{display:flex;gap:8px;height:200px;margin-top:18px;color:var(--faint);font-size:12px;"
    "overflow-wrap:normal}",
    ".scale{display:flex;flex-direction:column;justify-content:space-between;line-height:0;"
    "text-align:right}",
    ".bars,.columns{display:flex;flex:1;min-width:0;border-top:1px solid var(--line);"
    "border-bottom:1px solid var(--faint);background:linear-gradient(var(--line),"
    "var(--line)) center/100% 1px no-repeat}",
    ".bars div,.columns div{position:relative;display:flex;flex:1;flex-direction:column;"
    "justify-content:flex-end;max-width:90px}",
    ".bars i,.columns i{width:80%}",
    ".columns div{flex-direction:column-reverse;justify-content:flex-start}",
    ".bars time,.columns time{position:absolute;top:100%;padding:4px 0 0 3px;"
    "border-left:1px solid var(--faint);white-space:nowrap}",
    ".waited{background:var(--stranded)}",
    ".used{background:var(--used)}.idle{background:var(--idle)}",
    ".unwanted,.unrecorded{background:repeating-linear-gradient(45deg,var(--faint) 0 1px,"
    "var(--back) 1px 4px);box-shadow:inset 0 0 0 1px var(--faint)}",
    ".rankings{display:grid;grid-template-columns:repeat(auto-fit,minmax(min(420px,100%),1fr));"
    "gap:0 48px}",
    ".rankings figure{margin:0 0 22px;font-size:14px}",
    ".ranking{display:grid;grid-template-columns:fit-content(35%) 1fr max-content;gap:3px 10px;"
    "align-items:center;margin-top:6px}",
    ".ranking div{display:flex}",
    "@media(max-width:600px){.bars time,.columns "
    "time{font-size:8px}dl{display:block}dd{margin-left:1em}}",
    NULL,
};
// NOLINTEND(bugprone-suspicious-missing-comma)
