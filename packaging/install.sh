#!/bin/sh
# Adds this folder's velostudio to your application menu and to ~/.local/bin. Run it again if the folder moves.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
data=${XDG_DATA_HOME:-$HOME/.local/share}
mkdir -p "$data/applications" "$data/icons/hicolor/scalable/apps" "$HOME/.local/bin"
ln -sf "$here/velostudio" "$HOME/.local/bin/velostudio"
cp "$here/velostudio.svg" "$data/icons/hicolor/scalable/apps/"
{
    grep -v '^Exec=' "$here/velostudio.desktop"
    printf 'Exec="%s" %%F\n' "$HOME/.local/bin/velostudio"
} >"$data/applications/velostudio.desktop"
echo "Installed. Start it from the menu, or with ~/.local/bin/velostudio demo"
