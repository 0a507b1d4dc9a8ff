// Casts rays at spheres, through many small functions on a vector type.
#include "common.h"

#include <cmath>
#include <vector>

struct Vec {
    float x, y, z;
    Vec operator+(const Vec &other) const { return {x + other.x, y + other.y, z + other.z}; }
    Vec operator-(const Vec &other) const { return {x - other.x, y - other.y, z - other.z}; }
    Vec operator*(float factor) const { return {x * factor, y * factor, z * factor}; }
};

static float dot(const Vec &a, const Vec &b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
static Vec unit(const Vec &v) { return v * (1 / std::sqrt(dot(v, v))); }

struct Sphere {
    Vec centre;
    float radius;

    float distance_along(const Vec &origin, const Vec &direction) const {
        Vec offset = centre - origin;
        float along = dot(offset, direction), inside = radius * radius - dot(offset, offset) + along * along;
        return inside < 0 ? -1 : along - std::sqrt(inside);
    }
};

static float shade(const std::vector<Sphere> &scene, Vec origin, Vec direction, int bounces) {
    const Sphere *hit = nullptr;
    float nearest = INFINITY;
    for (const Sphere &sphere : scene) {
        float distance = sphere.distance_along(origin, direction);
        if (distance > 1e-3f && distance < nearest) {
            nearest = distance;
            hit = &sphere;
        }
    }
    if (!hit)
        return 0.1f;
    Vec point = origin + direction * nearest, normal = unit(point - hit->centre);
    float light = std::fabs(normal.y);
    if (bounces == 0)
        return light;
    return light + 0.5f * shade(scene, point, direction - normal * (2 * dot(direction, normal)), bounces - 1);
}

int main(int argc, char **argv) {
    int side = int(2000 * std::sqrt(read_scale(argc, argv)));
    std::vector<Sphere> scene;
    for (int i = 0; i < 64; i++)
        scene.push_back({{10 * random_unit() - 5, 10 * random_unit() - 5, 8 + 4 * random_unit()}, 0.6f});
    std::vector<float> image(size_t(side) * side);
    for (int y = 0; y < side; y++)
        for (int x = 0; x < side; x++)
            image[size_t(y) * side + x] =
                shade(scene, {0, 0, 0}, unit({float(x) / side - 0.5f, float(y) / side - 0.5f, 1}), 2);
    double sum = 0;
    for (float pixel : image)
        sum += pixel;
    printf("checksum %.4g\n", sum);
    return 0;
}
