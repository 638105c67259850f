// Draw a box on the page, by pointer or by keyboard.

const STEP = 8;
const LEAST_SIDE = 5;
const MOVES = { ArrowLeft: [-STEP, 0], ArrowRight: [STEP, 0], ArrowUp: [0, -STEP], ArrowDown: [0, STEP] };

export function watchMarker(sheet, chosen) {
  let from, to;
  const corners = () => [Math.min, Math.max].map((pick) => [pick(from[0], to[0]), pick(from[1], to[1])]);
  const draw = () => {
    const [[left, top], [right, bottom]] = corners();
    Object.assign(sheet.firstChild.style, { left: `${left}px`, top: `${top}px`, width: `${right - left}px`, height: `${bottom - top}px` });
  };
  const finish = () => {
    if (Math.abs(from[0] - to[0]) >= LEAST_SIDE && Math.abs(from[1] - to[1]) >= LEAST_SIDE) chosen(corners());
  };
  sheet.onfocus = () => {
    if (sheet.onpointermove) return;
    const [x, y] = [sheet.clientWidth / 2, sheet.clientHeight / 2];
    [from, to] = [[x - 60, y - 20], [x + 60, y + 20]];
    draw();
  };
  sheet.onpointerdown = (event) => {
    from = to = [event.offsetX, event.offsetY];
    sheet.setPointerCapture(event.pointerId);
    sheet.onpointermove = (moved) => {
      to = [moved.offsetX, moved.offsetY];
      draw();
    };
  };
  sheet.onpointerup = () => {
    sheet.onpointermove = null;
    finish();
  };
  sheet.onkeydown = (event) => {
    if (event.key === "Enter") {
      event.preventDefault();
      return finish();
    }
    const move = MOVES[event.key];
    if (!move) return;
    event.preventDefault();
    const moved = (point) => [point[0] + move[0], point[1] + move[1]];
    [from, to] = [event.shiftKey ? from : moved(from), moved(to)];
    draw();
  };
}
