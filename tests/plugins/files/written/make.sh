#!/usr/bin/env bash
# Has real programs write the samples beside it. Needs pandoc, LibreOffice, Chromium, pdflatex and a CJK font.
set -euo pipefail
cd "$(dirname "$0")"
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT

libreoffice() { # SOURCE FORMAT
    soffice --headless --convert-to "$2" --outdir "$scratch" "$1" >/dev/null
    mv "$scratch/${1%.*}.$2" "${1%%[-.]*}-libreoffice.$2"
}

for format in docx odt epub html; do pandoc -s --mathml report.md -o "report-pandoc.$format"; done
pandoc deck.md -o deck-pandoc.pptx
sed '/^# 码头/,$d' report.md | pandoc -V geometry:textwidth=7cm -V lang= -o report-latex.pdf
for format in docx odt pdf; do libreoffice report-pandoc.docx $format; done
for format in pptx odp; do libreoffice deck-pandoc.pptx $format; done
for format in xlsx ods; do libreoffice stock.fods $format; done
chromium --headless --no-sandbox --no-pdf-header-footer --print-to-pdf=report-chromium.pdf report-pandoc.html
