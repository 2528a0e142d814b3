/** Draws points into a 2D canvas with a depth buffer, so that it works where WebGL does not. */
export class CloudView {
  constructor(canvas) {
    this.context = canvas.getContext("2d");
    canvas.addEventListener("pointermove", (event) => {
      if (!event.buttons) return;
      this.yaw -= event.movementX / 200;
      this.pitch += event.movementY / 200;
      this.draw();
    });
    canvas.addEventListener("wheel", (event) => {
      event.preventDefault();
      this.distance *= Math.exp(event.deltaY / 1000);
      this.draw();
    });
  }

  /** Points are x, y, z triples with y down and z forward; colours are RGB triples. */
  show(points, colours) {
    const depths = points.filter((_, index) => index % 300 === 2).sort();
    const pivot = depths[depths.length >> 1] ?? 1;
    Object.assign(this, { points, colours, pivot, distance: 1.4 * pivot, yaw: 0.35, pitch: 0.15 });
    this.draw();
  }

  draw() {
    const { points, colours, pivot, distance } = this;
    const { width, height } = this.context.canvas;
    const image = new ImageData(width, height);
    const pixels = new Uint32Array(image.data.buffer).fill(0xff181818);
    const nearest = new Float32Array(width * height).fill(Infinity);
    const [sinYaw, cosYaw, sinPitch, cosPitch] = [this.yaw, this.pitch].flatMap((angle) => [Math.sin(angle), Math.cos(angle)]);
    for (let index = 0; index < points.length; index += 3) {
      const x = points[index], y = points[index + 1], z = points[index + 2] - pivot;
      const turned = z * cosYaw - x * sinYaw;
      const depth = turned * cosPitch + y * sinPitch + distance;
      const column = Math.round(width / 2 + width * (x * cosYaw + z * sinYaw) / depth);
      const row = Math.round(height / 2 + width * (y * cosPitch - turned * sinPitch) / depth);
      if (depth <= 0 || column < 0 || row < 0 || column >= width - 1 || row >= height - 1) continue;
      const colour = 0xff000000 | colours[index + 2] << 16 | colours[index + 1] << 8 | colours[index];
      for (const offset of [0, 1, width, width + 1]) {
        const at = row * width + column + offset;
        if (depth < nearest[at]) {
          nearest[at] = depth;
          pixels[at] = colour;
        }
      }
    }
    this.context.putImageData(image, 0, 0);
  }
}
