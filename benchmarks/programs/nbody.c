/* Gravity between all pairs of bodies in each of many star clusters. */
#include "common.h"

enum { BODIES = 1024 };

struct body {
    float x, y, z, vx, vy, vz, mass;
};

static void advance(struct body *bodies, int n, float dt) {
    for (int i = 0; i < n; i++) {
        float ax = 0, ay = 0, az = 0;
        for (int j = 0; j < n; j++) {
            float dx = bodies[j].x - bodies[i].x, dy = bodies[j].y - bodies[i].y, dz = bodies[j].z - bodies[i].z;
            float squared = dx * dx + dy * dy + dz * dz + 0.01f;
            float pull = bodies[j].mass / (squared * sqrtf(squared));
            ax += pull * dx;
            ay += pull * dy;
            az += pull * dz;
        }
        bodies[i].vx += dt * ax;
        bodies[i].vy += dt * ay;
        bodies[i].vz += dt * az;
    }
    for (int i = 0; i < n; i++) {
        bodies[i].x += dt * bodies[i].vx;
        bodies[i].y += dt * bodies[i].vy;
        bodies[i].z += dt * bodies[i].vz;
    }
}

int main(int argc, char **argv) {
    int clusters = (int)ceil(20 * read_scale(argc, argv));
    struct body *bodies = zeroed((size_t)clusters * BODIES, sizeof *bodies);
    for (int i = 0; i < clusters * BODIES; i++) {
        bodies[i].x = random_unit();
        bodies[i].y = random_unit();
        bodies[i].z = random_unit();
        bodies[i].mass = random_unit() / BODIES;
    }
    for (int step = 0; step < 15; step++)
        for (int cluster = 0; cluster < clusters; cluster++)
            advance(bodies + cluster * BODIES, BODIES, 0.01f);
    double speeds = 0;
    for (int i = 0; i < clusters * BODIES; i++)
        speeds += fabsf(bodies[i].vx);
    printf("checksum %.5g\n", speeds);
    return 0;
}
